// One lane of the array: a bias, and below it a cell for each input lane, each a cycle behind the one above.
//
// weight_i offers the bias and then each cell's weight in turn, and bit k of load_i marks the k-th of these. A cell's
// first x with its new weight comes in the next cycle.
module systola_column
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic               clk_i,
    input  logic [ArraySize:0] load_i,
    input  weight_t            weight_i,
    input  vector_t            x_i,
    output partial_sum_t       sum_o
);
  weight_t bias_q, late_bias;

  always_ff @(posedge clk_i) if (load_i[0]) bias_q <= weight_i;

  // The bias arrives a cycle before the first weight, and is needed a cycle after it.
  systola_delay #(
      .Width(WeightBits),
      .Cycles(2)
  ) u_bias (
      .clk_i,
      .data_i(bias_q),
      .data_o(late_bias)
  );

  for (genvar i = 0; i < ArraySize; i++) begin : g_row
    partial_sum_t above, sum;

    if (i == 0) begin : g_top
      assign above = partial_sum_t'(late_bias) <<< (WideSums ? FractionBits : 0);
    end else begin : g_lower
      assign above = g_row[i-1].sum;
    end

    systola_cell u_cell (
        .clk_i,
        .load_i(load_i[i+1]),
        .weight_i,
        .x_i(x_i[i]),
        .sum_i(above),
        .sum_o(sum)
    );
  end

  assign sum_o = g_row[ArraySize-1].sum;
endmodule
