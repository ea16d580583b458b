// Holds a unit's next instruction while the one before it runs. It is empty for a cycle after each start.
module systola_int8_front (
    input  logic         clk_i,
    input  logic         rst_i,
    input  logic         valid_i,
    output logic         ready_o,
    input  logic [127:0] instruction_i,
    output logic         valid_o,
    input  logic         starts_i,
    output logic [127:0] instruction_o
);
  assign valid_o = !ready_o;

  always_ff @(posedge clk_i) begin
    if (ready_o) instruction_o <= instruction_i;
    ready_o <= rst_i || (ready_o ? !valid_i : starts_i);
  end
endmodule
