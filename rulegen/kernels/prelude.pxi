# The C types and intrinsics of the compiled kernels. prelude.py has their Python equivalents.

from cython import cclass, cfunc, exceptval, final, inline, nogil

ctypedef object Array
ctypedef long long Int
ctypedef unsigned long long Word
ctypedef bint Bool
ctypedef void Void
ctypedef unsigned char[::1] Bytes
ctypedef int[::1] Int32s
ctypedef long long[::1] Ints
ctypedef double[::1] Floats
ctypedef unsigned long long[::1] Words
ctypedef long long[:, ::1] IntMatrix
ctypedef unsigned long long[:, ::1] WordMatrix
ctypedef unsigned short[:, ::1] UInt16Matrix
ctypedef unsigned int[:, ::1] UInt32Matrix
ctypedef const unsigned char[::1] ConstBytes
ctypedef const int[::1] ConstInt32s
ctypedef const double[::1] ConstFloats

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static long long find_lowest_bit(unsigned long long word) {
        unsigned long index; _BitScanForward64(&index, word); return index;
    }
    static long long find_highest_bit(unsigned long long word) {
        unsigned long index; _BitScanReverse64(&index, word); return index;
    }
    #define prefetch(item)
    #else
    #define find_lowest_bit(word) __builtin_ctzll(word)
    #define find_highest_bit(word) (63 - __builtin_clzll(word))
    // Without the asm, GCC deletes calls of a function that only prefetches.
    #define prefetch(item) do { __builtin_prefetch(&(item)); __asm__ volatile(""); } while (0)
    #endif
    static unsigned long long load_bytes(const unsigned char *bytes) {
        unsigned long long word;
        memcpy(&word, bytes, 8);
        return word;
    }
    #if PY_BIG_ENDIAN
    #define load_word(view, index) \\
        __builtin_bswap64(load_bytes((unsigned char *)(view).data + (index)))
    #else
    #define load_word(view, index) load_bytes((unsigned char *)(view).data + (index))
    #endif
    """
    Int find_lowest_bit(Word word)
    Int find_highest_bit(Word word)
    Word load_word(ConstBytes data, Int index)
    void prefetch(...)
    double INFINITY "HUGE_VAL"
