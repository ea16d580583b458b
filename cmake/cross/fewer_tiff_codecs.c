// These stand in for libtiff's rarest compressions, so that the linker leaves out the libraries behind them. libtiff
// then reports that it cannot decode such a file. This is compiled into each sysroot.

#define LEFT_OUT(name)                                                     \
  __attribute__((visibility("hidden"))) int name(void* tiff, int scheme) { \
    (void)tiff;                                                            \
    (void)scheme;                                                          \
    return 0;                                                              \
  }

LEFT_OUT(TIFFInitJBIG)
LEFT_OUT(TIFFInitLERC)
LEFT_OUT(TIFFInitLZMA)
LEFT_OUT(TIFFInitWebP)
LEFT_OUT(TIFFInitZSTD)
