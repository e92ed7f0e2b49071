# Haskell's base library and threaded runtime as shared libraries, under GHC's compiler and its interpreter.
# toolchain: GHC
# debian: ghc
# files: /usr/lib/ghc/base-*/libHSbase-*.so /usr/lib/ghc/rts/libHSrts_thr-ghc*.so /usr/lib/ghc/containers-*/libHScontainers-*.so

train() {
  ghc -e 'Data.Map.toList (Data.Map.fromListWith (+) [(length (show (n * n)), n) | n <- [1 .. 50000]])'
}

beyond() {
  cat >Main.hs <<'END'
import Control.Concurrent
import Control.Exception
import Control.Monad
import GHC.Conc
import System.Mem
import Text.Printf

main :: IO ()
main = do
  total <- newTVarIO (0 :: Integer)
  done <- newEmptyMVar
  forM_ [1 .. 4] $ \k -> forkOS $ do
    forM_ [1 .. 5000] $ \n -> atomically (readTVar total >>= \t -> writeTVar total $! t + n ^ (k :: Int))
    putMVar done ()
  replicateM_ 4 (takeMVar done)
  performMajorGC
  readTVarIO total >>= \t -> printf "%d %.3e\n" t (fromInteger t :: Double)
  forM_ [evaluate (1 `div` 0), evaluate (read "x"), myThreadId >>= killThread >> return (0 :: Int)] $ \action ->
    try action >>= either (\e -> print (e :: SomeException)) print
END
  ghc -e main Main.hs +RTS -N2 -RTS
  ghc -v0 -O -dynamic -threaded Main.hs
  ./Main
}
