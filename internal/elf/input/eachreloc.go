package input

// EachDynamicReloc calls visit for every relocation that the loader applies, with the symbols that it refers to.
func (f *File) EachDynamicReloc(visit func(*Reloc, *SymbolTable)) error {
	for _, s := range f.DynamicRelocSections() {
		relocs, err := f.DynamicRelocs(s)
		if err != nil {
			return err
		}
		symbols := f.SymbolsOf(s)
		for i := range relocs {
			visit(&relocs[i], symbols)
		}
	}
	return nil
}
