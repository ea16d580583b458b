// One multiply-accumulate of the array, shaped like a DSP block: a weight register, a product register and a sum
// register. The product is a cycle ahead, so only an addition lies between one cell's sum and the next.
//
// sum_o is x_i of two cycles ago, times the weight then, plus sum_i of one cycle ago.
module systola_cell
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic         clk_i,
    input  logic         load_i,
    input  weight_t      weight_i,
    input  scalar_t      x_i,
    input  partial_sum_t sum_i,
    output partial_sum_t sum_o
);
  typedef logic signed [ProductBits-1:0] product_t;

  weight_t  weight_q;
  product_t product_q;

  always_ff @(posedge clk_i) begin
    product_q <= x_i * weight_q;
    if (load_i) weight_q <= weight_i;
  end

  if (WideSums) begin : g_exact
    always_ff @(posedge clk_i) sum_o <= sum_i + partial_sum_t'(product_q);
  end else begin : g_rounded
    product_t biased_q;
    // No product is large enough for this to overflow.
    always_ff @(posedge clk_i) biased_q <= product_q + product_t'($signed({sum_i, FractionBits'(Half)}));
    assign sum_o = round_biased(wide_t'(biased_q));
  end
endmodule
