// A sequencer over a run of local memory: one beat, with its address, for each vector.
module systola_local_walk
  import systola_core_pkg::*;
#(
    parameter int TagBits = 1
) (
    input  logic               clk_i,
    input  logic               rst_i,
    input  logic               valid_i,
    output logic               ready_o,
    input  local_run_t         run_i,
    input  logic [TagBits-1:0] tag_i,
    output logic               valid_o,
    input  logic               ready_i,
    output logic               last_o,
    output logic [TagBits-1:0] tag_o,
    output local_address_t     address_o
);
  systola_sequencer #(
      .SizeBits(SizeBits),
      .TagBits(TagBits)
  ) u_sequencer (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .size_i(run_i.size),
      .tag_i,
      .valid_o,
      .ready_i,
      .last_o,
      .tag_o
  );

  systola_stepper #(
      .Bits(LocalBits)
  ) u_address (
      .clk_i,
      .load_i(ready_o),
      .address_i(run_i.address),
      .stride_i(run_i.stride),
      .step_i(ready_i),
      .address_o
  );
endmodule
