// The address of a sequencer's beat: load_i is the sequencer's ready_o, and step_i its ready_i.
module systola_stepper
  import systola_core_pkg::*;
#(
    parameter int Bits = 8
) (
    input  logic            clk_i,
    input  logic            load_i,
    input  logic [Bits-1:0] address_i,
    input  stride_t         stride_i,
    input  logic            step_i,
    output logic [Bits-1:0] address_o
);
  logic [Bits-1:0] step_q;

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      address_o <= address_i;
      step_q <= Bits'(1) << stride_i;
    end else if (step_i) begin
      address_o <= address_o + step_q;
    end
  end
endmodule
