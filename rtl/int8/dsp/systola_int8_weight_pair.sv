// Packs two weights for one multiplier, the low one first. A DSP sees the low weight's sign extended up to the high one,
// which therefore gives up one if the low one is negative. Until the high weight comes, its place holds zero.
module systola_int8_weight_pair (
    input  logic        clk_i,
    input  logic        takes_low_i,
    input  logic        takes_high_i,
    input  logic [7:0]  digit_i,
    output logic [15:0] pair_o
);
  logic [7:0] weight, low_q, high_q;

  // -128 counts as -127, which leaves room for that.
  assign weight = {digit_i[7:1], digit_i[0] || digit_i == 8'h80};
  assign pair_o = {high_q, low_q};

  always_ff @(posedge clk_i) begin
    if (takes_low_i) low_q <= weight;
    high_q <= takes_high_i ? weight - 8'(low_q[7]) : '0;
  end
endmodule
