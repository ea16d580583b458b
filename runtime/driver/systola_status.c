#include "systola_status.h"

#define RECOMPILE "Compile the model with the .tarch that the bitstream was built from, and load the bitstream again"
#define SET_WIDTHS                                                                                                   \
  "Most likely the port's width is not the bitstream's; loading it with PYNQ's Overlay sets widths and clocks from " \
  "the .hwh"
#define SET_CLOCK                                                                                                      \
  "Load the bitstream with PYNQ's Overlay, which sets the clock's dividers from the .hwh. If that does not help, set " \
  "pynq.Clocks.fclk0_mhz, and then call pynq.Bitstream.download(overlay, overlay.parser), which keeps the clock"

static const struct SystolaExplanation kExplanations[] = {
    [SYSTOLA_OK] = {"all went well", "Nothing needs doing"},
    [SYSTOLA_BAD_MEMORY] = {"the driver's memory is too small or misaligned, or lies beyond the core's 32 address bits",
                            "Give it as many bytes as the model's header asks for, in the low 2 GiB"},
    [SYSTOLA_NO_DMA] =
        {"no AXI DMA answers at the driver's address",
         "Another design is loaded, such as the base.bit that PYNQ loads at boot. Load the "
         "accelerator's, top_<arch>.bit from `systola rtl --board`, as with "
         "pynq.Overlay(\"top_pynqz1.bit\"). If it is loaded, check the address of axi_dma_0 in its .hwh"},
    [SYSTOLA_DMA_SCATTER_GATHER] =
        {"the bitstream's AXI DMA has a scatter-gather engine, so it takes no simple transfers",
         "Build it without one"},
    [SYSTOLA_DMA_DECODE_ERROR] = {"the AXI DMA reports a decode error reading instructions",
                                  "The bitstream's address map does not reach there. Assign the whole DDR range to "
                                  "axi_dma_0 in the block design"},
    [SYSTOLA_DMA_SLAVE_ERROR] = {"the AXI DMA reports a slave error reading instructions", SET_WIDTHS},
    [SYSTOLA_DMA_INTERNAL_ERROR] = {"the AXI DMA reports an internal error reading instructions", SET_WIDTHS},
    [SYSTOLA_DMA_STOPPED] = {"the AXI DMA stopped in mid-run",
                             "Something else reset it, or loaded a bitstream. End that program, and run again"},
    [SYSTOLA_CLOCK_TOO_FAST] = {"the fabric's clock is faster than the bitstream can take", SET_CLOCK},
    [SYSTOLA_CLOCK_TOO_SLOW] = {"the fabric's clock is slower than the bitstream's MMCM can take", SET_CLOCK},
    [SYSTOLA_CLOCK_NOT_LOCKED] = {"the bitstream's MMCM is not locked, as after a change of the clock", SET_CLOCK},
    [SYSTOLA_NO_ANSWER] = {"the core does not answer",
                           "Most likely the bitstream is for another architecture, whose instructions have another "
                           "size, or an earlier run has left the core stopped. " RECOMPILE},
    [SYSTOLA_OTHER_ARCHITECTURE] = {"the bitstream is for another architecture", RECOMPILE},
    [SYSTOLA_HANG] = {"the core hangs",
                      "Likely causes are a bitstream that misses timing at the fabric's clock, a bus error on a DRAM "
                      "port, and a program that breaks the hardware's rules, which `systola simulate` would show. Load "
                      "the bitstream again before the next run"},
    [SYSTOLA_NOT_LOADED] = {"the driver does not hold this program", "Call systola_load with its model first"},
    [SYSTOLA_NOT_A_NUMBER] = {"a tensor on its way to the core holds NaN",
                              "Check the model's inputs, and the results of the host steps"},
    [SYSTOLA_HOST_STEP_FAILED] = {"a host step was not done",
                                  "Give systola_run a function for the steps that the model's header lists"},
};

struct SystolaExplanation systola_explain(enum SystolaStatus status) {
  return kExplanations[status];
}
