// The three units that compute: the array, the window engine, and the drain that both feed.
//
// A unit is offered an instruction once its wait is satisfied, and is never offered a NoOp. Its ready is a register.
// `retired` is high for one cycle for each instruction, in order, once the instruction's reads have been granted and
// its writes made. `busy` is for the trace: it is high in the cycles in which the unit takes a step.
//
// A read's valid and address are registers, and hold until the cycle of the grant. The vector is due ReadLatency cycles
// after that cycle, for one cycle. A write is never refused, and a read granted in any later cycle must see it.
module systola_int8_datapath
  import systola_int8_config_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   double_clk_i,  // twice as fast, with a rising edge at each of clk_i
    input  logic                   rst_i,
    // MatMul
    input  logic                   array_valid_i,
    output logic                   array_ready_o,
    input  logic [127:0]           array_instruction_i,
    output logic                   array_retired_o,
    output logic                   array_busy_o,
    // Filter, Maximum and LaneMaximum
    input  logic                   window_valid_i,
    output logic                   window_ready_o,
    input  logic [127:0]           window_instruction_i,
    output logic                   window_retired_o,
    output logic                   window_busy_o,
    // Drain and LoadTable
    input  logic                   drain_valid_i,
    output logic                   drain_ready_o,
    input  logic [127:0]           drain_instruction_i,
    output logic                   drain_retired_o,
    output logic                   drain_busy_o,
    // The read ports, by falling priority: the array's inputs, its weights, the window engine and the drain.
    output logic [3:0]             read_valid_o,
    output logic [15:0]            read_address_o[4],
    input  logic [3:0]             read_grant_i,
    input  logic [8*ArraySize-1:0] read_data_i[4],
    output logic                   write_valid_o,
    output logic [15:0]            write_address_o,
    output logic [8*ArraySize-1:0] write_data_o
);
endmodule
