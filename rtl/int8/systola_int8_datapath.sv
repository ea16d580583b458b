// The three units that compute: the array, the window engine, and the drain that both feed.
//
// A unit is offered an instruction once its wait is satisfied, and is never offered a NoOp. Its ready is a register.
// `retired` is high for one cycle for each instruction, in order, once the instruction's reads have been granted and
// its writes made. `busy` is for the trace: it is high in the cycles in which the unit takes a step.
//
// A read's valid and address are registers, and hold until the cycle of the grant. The vector is due LocalReadCycles
// after that cycle, for one cycle. A write is never refused, and a read granted in any later cycle must see it.
module systola_int8_datapath
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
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
  logic array_available, window_available;
  sum_request_t array_request, window_request;
  sum_t array_sums[ArraySize], window_sums[ArraySize];

  systola_int8_array u_array (
      .clk_i,
      .double_clk_i,
      .rst_i,
      .valid_i(array_valid_i),
      .ready_o(array_ready_o),
      .instruction_i(array_instruction_i),
      .retired_o(array_retired_o),
      .busy_o(array_busy_o),
      .read_valid_o(read_valid_o[0]),
      .read_address_o(read_address_o[0]),
      .read_grant_i(read_grant_i[0]),
      .read_data_i(read_data_i[0]),
      .tile_valid_o(read_valid_o[1]),
      .tile_address_o(read_address_o[1]),
      .tile_grant_i(read_grant_i[1]),
      .tile_data_i(read_data_i[1]),
      .available_o(array_available),
      .request_i(array_request),
      .sums_o(array_sums)
  );

  systola_int8_window u_window (
      .clk_i,
      .double_clk_i,
      .rst_i,
      .valid_i(window_valid_i),
      .ready_o(window_ready_o),
      .instruction_i(window_instruction_i),
      .retired_o(window_retired_o),
      .busy_o(window_busy_o),
      .read_valid_o(read_valid_o[2]),
      .read_address_o(read_address_o[2]),
      .read_grant_i(read_grant_i[2]),
      .read_data_i(read_data_i[2]),
      .available_o(window_available),
      .request_i(window_request),
      .sums_o(window_sums)
  );

  systola_int8_drain u_drain (
      .clk_i,
      .rst_i,
      .valid_i(drain_valid_i),
      .ready_o(drain_ready_o),
      .instruction_i(drain_instruction_i),
      .retired_o(drain_retired_o),
      .busy_o(drain_busy_o),
      .array_available_i(array_available),
      .array_request_o(array_request),
      .array_sums_i(array_sums),
      .window_available_i(window_available),
      .window_request_o(window_request),
      .window_sums_i(window_sums),
      .read_valid_o(read_valid_o[3]),
      .read_address_o(read_address_o[3]),
      .read_grant_i(read_grant_i[3]),
      .read_data_i(read_data_i[3]),
      .write_valid_o,
      .write_address_o,
      .write_data_o
  );
endmodule
