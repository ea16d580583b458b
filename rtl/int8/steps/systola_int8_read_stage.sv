// Where a unit's steps wait for local memory. A step that reads passes when it is granted, and any other at once. From
// here on nothing stalls.
//
// passing_o is the step that passes in this cycle, and arrived_o the one whose vector is due; otherwise they are zero.
// passing_o is combinational from the grant. ready_o is a register, since the grant comes too late to steer a unit.
module systola_int8_read_stage
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
#(
    parameter type step_t = logic
) (
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           valid_i,
    output logic           ready_o,
    input  step_t          step_i,
    input  logic           reads_i,
    input  local_address_t address_i,
    output logic           read_valid_o,
    output local_address_t read_address_o,
    input  logic           read_grant_i,
    output step_t          passing_o,
    output step_t          arrived_o
);
  logic valid, valid_q, ready, reads;
  step_t step, step_q;
  local_address_t address;

  systola_skid #(
      .Width($bits(step_t) + 1 + $bits(local_address_t))
  ) u_skid (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .item_i({step_i, reads_i, address_i}),
      .valid_o(valid),
      .ready_i(ready),
      .item_o({step, reads, address})
  );

  assign ready = !read_valid_o || read_grant_i;
  assign passing_o = valid_q && ready ? step_q : '0;

  always_ff @(posedge clk_i) begin
    if (ready) begin
      valid_q <= valid;
      step_q <= step;
      read_valid_o <= valid && reads;
      read_address_o <= address;
    end
    if (rst_i) {valid_q, read_valid_o} <= '0;
  end

  systola_int8_pipe #(
      .step_t(step_t),
      .Cycles(LocalReadCycles)
  ) u_latency (
      .clk_i,
      .rst_i,
      .step_i(passing_o),
      .step_o(arrived_o)
  );

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width($bits(local_address_t))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(read_valid_o),
      .ready_i(read_grant_i),
      .item_i(read_address_o)
  );
`endif
endmodule
