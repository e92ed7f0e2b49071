int misbehaves(const char *how);

int main(int argc, char **argv) { return argc > 1 && misbehaves(argv[1]); }
