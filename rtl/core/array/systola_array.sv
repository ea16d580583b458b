// The weight-stationary systolic array. Inputs move right, a strip of columns a cycle; sums move down, a row a cycle.
//
// load_i pulses as the first vector of a tile is asked from local memory, and row_i offers the tile's rows in the
// cycles that follow. That vector comes on x_i after LocalReadCycles, and its sums_o after ArrayAddStage cycles. Each
// weight is replaced just ahead of that vector's wavefront and just behind the last one's, so a new tile costs no cycle
// as long as tiles are N + 1 cycles apart.
module systola_array
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic         clk_i,
    input  logic         load_i,
    input  weights_t     row_i,
    input  vector_t      x_i,
    output partial_sum_t sums_o[ArraySize]
);
  localparam int BiasStage = LocalReadCycles - 1;
  localparam int InputStage = LocalReadCycles + 1;
  localparam int ProductStage = InputStage + 1;

  if (ArrayAddStage != ProductStage + ArraySize + Strips) begin : g_bad_depth
    $error("After the first product, a sum takes a cycle for each row and for each strip.");
  end

  logic [BiasStage+ArraySize+Strips-1:1] load_q;
  always_ff @(posedge clk_i) load_q <= $bits(load_q)'({load_q, load_i});

  vector_t skewed;
  for (genvar i = 0; i < ArraySize; i++) begin : g_skew
    if (i == 0) begin : g_first
      assign skewed[i] = x_i[i];
    end else begin : g_later
      systola_delay #(
          .Width(DataBits),
          .Cycles(i)
      ) u_delay (
          .clk_i,
          .data_i(x_i[i]),
          .data_o(skewed[i])
      );
    end
  end

  for (genvar s = 0; s < Strips; s++) begin : g_strip
    vector_t x_q;

    if (s == 0) begin : g_first
      always_ff @(posedge clk_i) x_q <= skewed;
    end else begin : g_later
      always_ff @(posedge clk_i) x_q <= g_strip[s-1].x_q;
    end

    for (genvar j = s * StripColumns; j < smaller((s + 1) * StripColumns, ArraySize); j++) begin : g_column
      weight_t weight;
      partial_sum_t sum;

      systola_delay #(
          .Width(WeightBits),
          .Cycles(BiasStage - 1 + s)
      ) u_skew (
          .clk_i,
          .data_i(row_i[j]),
          .data_o(weight)
      );

      systola_column u_column (
          .clk_i,
          .load_i(load_q[BiasStage+s+:ArraySize+1]),
          .weight_i(weight),
          .x_i(x_q),
          .sum_o(sum)
      );

      systola_delay #(
          .Width(ArraySumBits),
          .Cycles(Strips - s)
      ) u_deskew (
          .clk_i,
          .data_i(sum),
          .data_o(sums_o[j])
      );
    end
  end
endmodule
