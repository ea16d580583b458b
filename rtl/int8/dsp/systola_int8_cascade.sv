// A cascade of DSPs on the double clock. Each multiplies one input by four weights in a cycle of clk_i: by a first pair
// in one half of the cycle, and by a second pair in the other. Cycles below are those of clk_i.
//
// Cells 2s and 2s + 1 form stage s, and take their inputs s cycles after stage 0. The four sums over all cells stand on
// first_o and second_o at the end of the second cycle after the last stage's inputs, and must be registered at once.
// Each sum fills FieldBits, and is too large by half their range, so that a negative one borrows nothing.
//
// The next weights wait in a shadow. loads_i[0] puts pairs_i there as the first pairs, and loads_i[1] as the second.
// swaps_i[s] is high in the cycle before stage s takes its first input for them, and swaps_i[Stages] a cycle later still.
// The shadow may be loaded up to the cycle of swaps_i[0], and again after that of swaps_i[Stages].
module systola_int8_cascade #(
    parameter int Generation = 2,
    parameter int Length = 8,  // 1, or even
    localparam int FieldBits = Generation == 1 ? 17 : 19,
    localparam int Stages = (Length + 1) / 2
) (
    input  logic                   clk_i,
    input  logic                   double_clk_i,
    input  logic [1:0]             half_i,   // from systola_int8_halves
    input  logic [16*Length-1:0]   pairs_i,  // from systola_int8_weight_pair
    input  logic [1:0]             loads_i,
    input  logic [Stages:0]        swaps_i,
    input  logic [9*Length-1:0]    x_i,
    output logic [2*FieldBits-1:0] first_o,
    output logic [2*FieldBits-1:0] second_o
);
  localparam logic [47:0] Bias = 48'd1 << (2 * FieldBits - 1) | 48'd1 << (FieldBits - 1);

  // The shadow of the first pairs is inside the DSPs.
  logic [16*Length-1:0] first_pairs, second_pairs_q;

  always_ff @(posedge clk_i) if (loads_i[1]) second_pairs_q <= pairs_i;
  always_ff @(posedge double_clk_i) first_o <= second_o;

  // Each pair as one number, with FieldBits between its weights.
  for (genvar k = 0; k < 2 * Length; k++) begin : g_pair
    logic [15:0] weights;
    logic [FieldBits+7:0] number;

    assign weights = k % 2 == 0 ? first_pairs[16*(k/2)+:16] : second_pairs_q[16*(k/2)+:16];
    assign number  = {weights[15:8], {(FieldBits - 8) {weights[7]}}, weights[7:0]};
  end

`ifdef SYNTHESIS
  assign first_pairs = pairs_i;

  for (genvar k = 0; k < Length; k++) begin : g_cell
    // A stage's last cell works half a cycle after its first.
    localparam int Late = (Length - k) % 2;
    localparam bit Cascaded = k > 0;
    logic [47:0] above, below, sum;

    if (k == 0) begin : g_top
      assign above = '0;
    end else begin : g_lower
      assign above = g_cell[k-1].below;
    end

    systola_int8_dsp #(
        .Generation(Generation),
        .Alternates(1'b1),
        .BRegisters(1 + Late),
        .Cascaded(Cascaded)
    ) u_dsp (
        .clk_i(double_clk_i),
        .a_i(30'(g_pair[2*k].number)),
        .loads_a1_i(loads_i[0]),
        .loads_a2_i(swaps_i[k/2+Late]),
        .d_i(27'(g_pair[2*k+1].number)),
        .loads_d_i(swaps_i[k/2+1]),
        .takes_d_i(half_i[Late]),
        .b_i({{9{x_i[9*k+8]}}, x_i[9*k+:9]}),
        .c_i(Cascaded ? 48'b0 : Bias),
        .cascade_i(above),
        .cascade_o(below),
        .p_o(sum)
    );
  end

  assign second_o = g_cell[Length-1].sum[2*FieldBits-1:0];
`else
  // The DSPs' model. It is quick to simulate, since the registers around their multipliers have moved to the end.
  logic [2*FieldBits-1:0] late_sum_q;

  always_ff @(posedge double_clk_i) if (loads_i[0]) first_pairs <= pairs_i;

  for (genvar k = 0; k < Length; k++) begin : g_cell
    longint first_q, second_q;
    logic [2*FieldBits-1:0] product;

    always_ff @(posedge double_clk_i) begin
      if (swaps_i[k/2] && half_i[1]) first_q <= 64'($signed(g_pair[2*k].number));
      if (swaps_i[k/2+1]) second_q <= 64'($signed(g_pair[2*k+1].number));
    end

    assign product = (2 * FieldBits)'((half_i[0] ? first_q : second_q) * 64'($signed(x_i[9*k+:9])));
  end

  for (genvar s = 0; s < Stages; s++) begin : g_stage
    logic [2*FieldBits-1:0] above, products, sum_q, passed_q;

    if (s == 0) begin : g_top
      assign above = Bias[2*FieldBits-1:0];
    end else begin : g_lower
      assign above = g_stage[s-1].passed_q;
    end

    if (Length == 1) begin : g_one
      assign products = g_cell[0].product;
    end else begin : g_two
      assign products = g_cell[2*s].product + g_cell[2*s+1].product;
    end

    always_ff @(posedge double_clk_i) begin
      sum_q <= above + products;
      passed_q <= sum_q;
    end
  end

  always_ff @(posedge double_clk_i) begin
    late_sum_q <= g_stage[Stages-1].passed_q;
    second_o   <= late_sum_q;
  end
`endif
endmodule
