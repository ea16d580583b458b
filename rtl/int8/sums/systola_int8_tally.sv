// Counts up to Limit. any_o is a register, and says that the count is not zero.
module systola_int8_tally #(
    parameter int Limit = 32,
    parameter bit StartsFull = 1'b0
) (
    input  logic clk_i,
    input  logic rst_i,
    input  logic up_i,
    input  logic down_i,
    output logic any_o
);
  typedef logic [$clog2(Limit+1)-1:0] count_t;
  count_t count_q;

  always_ff @(posedge clk_i) begin
    if (up_i != down_i) begin
      count_q <= up_i ? count_q + 1'b1 : count_q - 1'b1;
      any_o   <= up_i || count_q != count_t'(1);
    end
    if (rst_i) begin
      count_q <= StartsFull ? count_t'(Limit) : '0;
      any_o   <= StartsFull;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && down_i) never_underflows : assert (any_o);
    if (!rst_i && up_i) never_overflows : assert (count_q != count_t'(Limit));
  end
`endif
endmodule
