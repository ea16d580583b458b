// Four columns of the array: a DSP for each row, in cascades, and for each column a tree that adds the cascades' sums.
//
// Counted from the inputs of the cascades' first stage, keeps_i and is_high_i come CascadeStages + 2 + clog2(Cascades)
// cycles later, and the terms a cycle after them. A column that is not kept gives zero.
module systola_int8_strip
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic                    clk_i,
    input  logic                    double_clk_i,
    input  logic                    rst_i,
    input  logic [16*ArraySize-1:0] pairs_i,
    input  logic [1:0]              loads_i  /*verilator public_flat_rd*/,
    input  logic [CascadeStages:0]  swaps_i,
    input  logic [9*ArraySize-1:0]  x_i,
    input  logic [3:0]              keeps_i  /*verilator public_flat_rd*/,
    input  logic                    is_high_i,
    output term_t                   terms_o[4]
);
  /*verilator no_inline_module*/
  localparam int Levels = $clog2(Cascades);
  localparam int Leaves = 2 ** Levels;
  localparam int TotalBits = FieldBits + Levels;

  logic [1:0] half;

  systola_int8_halves u_halves (
      .clk_i,
      .double_clk_i,
      .rst_i,
      .half_o(half)
  );

  for (genvar k = 0; k < Cascades; k++) begin : g_cascade
    logic [2*FieldBits-1:0] first, second, first_q, second_q;

    systola_int8_cascade #(
        .Generation(DspGeneration),
        .Length(CascadeLength)
    ) u_cascade (
        .clk_i,
        .double_clk_i,
        .half_i(half),
        .pairs_i(pairs_i[16*CascadeLength*k+:16*CascadeLength]),
        .loads_i,
        .swaps_i,
        .x_i(x_i[9*CascadeLength*k+:9*CascadeLength]),
        .first_o(first),
        .second_o(second)
    );

    always_ff @(posedge clk_i) begin
      first_q  <= first;
      second_q <= second;
    end
  end

  for (genvar j = 0; j < 4; j++) begin : g_column
    logic signed [TotalBits-1:0] total;
    term_t term_q;

    // Node n adds nodes 2n and 2n + 1.
    for (genvar n = 2 * Leaves - 1; n > 0; n--) begin : g_node
      localparam int Bits = TotalBits + 1 - $clog2(n + 1);
      logic [Bits-1:0] sum;

      if (n < Leaves) begin : g_adder
        always_ff @(posedge clk_i) sum <= Bits'(g_node[2*n].sum) + Bits'(g_node[2*n+1].sum);
      end else if (n - Leaves >= Cascades) begin : g_absent
        assign sum = '0;
      end else if (j < 2) begin : g_first
        assign sum = g_cascade[n-Leaves].first_q[FieldBits*j+:FieldBits];
      end else begin : g_second
        assign sum = g_cascade[n-Leaves].second_q[FieldBits*(j-2)+:FieldBits];
      end
    end

    // Each cascade has added a bias.
    assign total = g_node[1].sum - TotalBits'(Cascades << (FieldBits - 1));
    assign terms_o[j] = term_q;

    always_ff @(posedge clk_i) term_q <= !keeps_i[j] ? '0 : is_high_i ? term_t'(total) <<< 8 : term_t'(total);
  end
endmodule
