// Reads the vectors of moves to DRAM from local memory, each with the margins that the bus needs around it.
module systola_vector_source
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                      clk_i,
    input  logic                      rst_i,
    output logic                      room_o,
    input  logic                      push_i,
    input  local_run_t                run_i,
    input  logic [GrainIndexBits-1:0] dram_address_i,  // the low bits decide a vector's place in a beat
    input  stride_t                   dram_stride_i,
    output local_request_t            read_o,
    input  logic                      read_free_i,
    input  vector_t                   data_i,
    output logic                      valid_o,
    input  logic                      ready_i,
    output vector_t                   data_o,
    output margins_t                  margins_o
);
  local_run_t run;
  logic [GrainIndexBits-1:0] first_dram_address, dram_address, start;
  stride_t dram_stride;
  logic run_valid, run_ready, valid, last, strided, first_q, data_room, advance;
  logic [LocalReadCycles:1] arrives_q;
  local_address_t address;
  margins_t margins, late_margins;

  systola_fifo #(
      .Width($bits(local_run_t) + GrainIndexBits + $bits(stride_t)),
      .Depth(16),
      .Direct(1'b1)
  ) u_runs (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .item_i({run_i, dram_address_i, dram_stride_i}),
      .valid_o(run_valid),
      .ready_i(run_ready),
      .item_o({run, first_dram_address, dram_stride})
  );

  assign read_o  = '{valid: valid && data_room, address: address};
  assign advance = data_room && read_free_i;

  systola_local_walk u_walk (
      .clk_i,
      .rst_i,
      .valid_i(run_valid),
      .ready_o(run_ready),
      .run_i(run),
      .tag_i(dram_stride != '0),
      .valid_o(valid),
      .ready_i(advance),
      .last_o(last),
      .tag_o(strided),
      .address_o(address)
  );

  systola_stepper #(
      .Bits(GrainIndexBits)
  ) u_dram_address (
      .clk_i,
      .load_i(run_ready),
      .address_i(first_dram_address),
      .stride_i(dram_stride),
      .step_i(advance),
      .address_o(dram_address)
  );

  assign start = dram_address * GrainIndexBits'(VectorGrains);
  assign margins = '{
          head: strided || first_q ? start : '0,
          tail: strided || last ? -(start + GrainIndexBits'(VectorGrains)) : '0
      };

  always_ff @(posedge clk_i) begin
    if (run_ready || advance) first_q <= run_ready;
    arrives_q <= rst_i ? '0 : LocalReadCycles'({arrives_q, valid && advance});
  end

  systola_delay #(
      .Width($bits(margins_t)),
      .Cycles(LocalReadCycles)
  ) u_margins (
      .clk_i,
      .data_i(margins),
      .data_o(late_margins)
  );

  systola_fifo #(
      .Width($bits(margins_t) + $bits(vector_t)),
      .Depth(16),
      .Slack(LocalReadCycles)
  ) u_vectors (
      .clk_i,
      .rst_i,
      .room_o(data_room),
      .push_i(arrives_q[LocalReadCycles]),
      .item_i({late_margins, data_i}),
      .valid_o,
      .ready_i,
      .item_o({margins_o, data_o})
  );
endmodule
