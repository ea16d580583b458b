"""The parts of PYNQ 2.7 to 3.1 that Systola calls, with their signatures and manners, on the simulated board."""

import ctypes
import mmap
import os
import tempfile
import weakref
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np

DMA_ADDRESS = 0x40400000

_library = ctypes.CDLL(os.environ["SYSTOLA_BOARD_LIBRARY"])
for _name, (_result, *_arguments) in {
    "board_open": (c_void_p, c_char_p, c_int, c_size_t),
    "board_read": (c_uint32, c_void_p, c_uint32),
    "board_write": (None, c_void_p, c_uint32, c_uint32),
    "board_fail_transfer": (None, c_void_p, c_uint32),
    "board_record_clock": (None, c_void_p, c_double),
    "board_allocated_bytes": (c_int64, c_void_p),
    "board_allocate": (c_void_p, c_void_p, c_size_t),
    "buffer_free": (None, c_void_p),
    "buffer_bytes": (c_void_p, c_void_p),
    "buffer_address": (c_uint64, c_void_p),
    "buffer_flush": (None, c_void_p, c_size_t, c_size_t),
    "buffer_invalidate": (None, c_void_p, c_size_t, c_size_t),
}.items():
    getattr(_library, _name).restype = _result
    getattr(_library, _name).argtypes = _arguments


class Device:
    def __init__(self, preset, dma_length_bits, pool_bytes, syncs_whole_buffers):
        self.board = _library.board_open(preset.encode(), dma_length_bits, pool_bytes)
        self.syncs_whole_buffers = syncs_whole_buffers
        with tempfile.TemporaryFile() as file:
            self.physical_memory = os.dup(file.fileno())
        os.ftruncate(self.physical_memory, 0x10000)

    def load_another_design(self):
        """A mapping past the end of a file raises SIGBUS, as an address that the fabric lacks does."""
        os.ftruncate(self.physical_memory, 0)

    def fail_next_transfer(self, status):
        _library.board_fail_transfer(self.board, status)

    def allocated_bytes(self):
        return _library.board_allocated_bytes(self.board)


class Overlay:
    """PYNQ 3.1 synchronises a whole buffer for any slice of it; earlier versions do only the slice."""

    def __init__(self, preset, dma_length_bits=26, pool_bytes=128 << 20, syncs_whole_buffers=False, closed_mhz=None):
        self.device = Device(preset, dma_length_bits, pool_bytes, syncs_whole_buffers)
        self.loaded = True
        self.ip_dict = {
            "axi_dma_0": {"type": "xilinx.com:ip:axi_dma:7.1", "phys_addr": DMA_ADDRESS, "addr_range": 0x10000},
            "ps": {"type": "xilinx.com:ip:processing_system7:5.5"},
        }
        if closed_mhz is not None:
            _library.board_record_clock(self.device.board, closed_mhz)
            self.ip_dict["clock_record"] = {"type": "xilinx.com:ip:axi_gpio:2.0", "phys_addr": DMA_ADDRESS + 0x8000}

    def is_loaded(self):
        return self.loaded


class Clocks:
    fclk0_mhz = 100.0


class MMIO:
    def __init__(self, base_addr, length=4, device=None, **kwargs):
        assert base_addr == DMA_ADDRESS
        self.base_addr, self.length, self.device = base_addr, length, device
        self.array = np.frombuffer(mmap.mmap(device.physical_memory, length), np.uint32)

    def read(self, offset=0, length=4, word_order="little"):
        assert offset < self.length
        return _library.board_read(self.device.board, offset)

    def write(self, offset, data):
        assert offset < self.length and type(data) is int
        _library.board_write(self.device.board, offset, data)


class PynqBuffer(np.ndarray):
    def __array_finalize__(self, whole):
        if isinstance(whole, PynqBuffer):
            distance = self.ctypes.data - whole.ctypes.data
            self.handle, self.target, self.whole_size = whole.handle, whole.target, whole.whole_size
            self.offset, self.physical_address = whole.offset + distance, whole.physical_address + distance

    def _extent(self):
        return (0, self.whole_size) if self.target.syncs_whole_buffers else (self.offset, self.nbytes)

    def flush(self):
        _library.buffer_flush(self.handle, *self._extent())

    def invalidate(self):
        _library.buffer_invalidate(self.handle, *self._extent())


def allocate(shape, dtype="u4", target=None, cacheable=0):
    assert cacheable, "the processor reads other buffers slowly"
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    handle = _library.board_allocate(target.board, size)
    if not handle:
        raise RuntimeError("BO allocation failed: std::bad_alloc")
    memory = (ctypes.c_char * size).from_address(_library.buffer_bytes(handle))
    weakref.finalize(memory, _library.buffer_free, handle)
    array = PynqBuffer(shape, dtype, buffer=memory)
    array.handle, array.target, array.whole_size = handle, target, size
    array.offset, array.physical_address = 0, _library.buffer_address(handle)
    return array
