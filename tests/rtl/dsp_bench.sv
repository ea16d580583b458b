// Holds the 8-bit core's DSP cells to plain arithmetic, in Icarus Verilog. scripts/check-dsps runs it on our own models,
// and with SYNTHESIS defined on AMD's.
`timescale 1ns / 1ps
module dsp_bench #(
    parameter int Generation = 2,
    parameter int Length = 8
);
  localparam int FieldBits = Generation == 1 ? 17 : 19;
  localparam int Stages = (Length + 1) / 2;
  localparam int Cycles = 1500;
  localparam int FirstLoad = 20;  // AMD's models stay in reset for 100 ns

  logic clk = 0, double_clk = 0, rst = 1;
  logic takes_low = 0, takes_high = 0;
  logic [1:0] half, loads = 0;
  logic [Stages:0] swaps = 0;
  logic [8*Length-1:0] column;
  logic [9*Length-1:0] x;
  wire [16*Length-1:0] pairs;
  wire [2*FieldBits-1:0] first, second;
  logic [4*FieldBits-1:0] sums_q;
  logic signed [24:0] a;
  logic signed [17:0] b;
  logic signed [47:0] c;
  wire signed [47:0] result;

  systola_int8_halves u_halves (
      .clk_i(clk),
      .double_clk_i(double_clk),
      .rst_i(rst),
      .half_o(half)
  );

  for (genvar k = 0; k < Length; k++) begin : g_row
    systola_int8_weight_pair u_pair (
        .clk_i(clk),
        .takes_low_i(takes_low),
        .takes_high_i(takes_high),
        .digit_i(column[8*k+:8]),
        .pair_o(pairs[16*k+:16])
    );
  end

  systola_int8_cascade #(
      .Generation(Generation),
      .Length(Length)
  ) u_cascade (
      .clk_i(clk),
      .double_clk_i(double_clk),
      .half_i(half),
      .pairs_i(pairs),
      .loads_i(loads),
      .swaps_i(swaps),
      .x_i(x),
      .first_o(first),
      .second_o(second)
  );

  systola_int8_multiply_add #(
      .Generation(Generation)
  ) u_multiply_add (
      .clk_i(clk),
      .a_i(a),
      .b_i(b),
      .c_i(c),
      .result_o(result)
  );

  initial
    forever begin
      #2.5 {clk, double_clk} = {!clk, 1'b1};
      #2.5 double_clk = 1'b0;
    end

  // Weights and inputs take turns at being random, all lowest, all highest, and each at either end.
  function automatic int draw(input int style, input int lowest, input int highest);
    if (style % 4 == 0) return lowest + int'($urandom % (highest - lowest + 1));
    if (style % 4 == 3) return $urandom % 2 ? lowest : highest;
    return style % 4 == 1 ? lowest : highest;
  endfunction

  // The cycle's inputs are for the tile in `weights`, and the columns of `next_weights` are loaded as early as allowed.
  int weights[4*Length], next_weights[4*Length], inputs[Cycles*Length], expected[4*Cycles];
  longint products[Cycles], addends[Cycles];
  int cycle = 0, load_start = FirstLoad, tiles = 0, first_checked = Cycles, checked = 0, j, value;

  always @(posedge clk) begin
    rst <= cycle < 2;
    sums_q <= {second, first};

    if (swaps[0]) begin
      for (int i = 0; i < 4 * Length; i++) weights[i] = next_weights[i];
      if (tiles == 0) first_checked = cycle;
      tiles++;
      load_start = cycle + Stages - 1 + (tiles % 3 == 0 ? 5 : 0);
    end

    j = cycle - load_start;
    takes_low <= j == 0 || j == 2;
    takes_high <= j == 1 || j == 3;
    // Either pair may be the last to come.
    loads <= j < 1 || j > 4 ? 0 : 1 << ((j > 2) ^ (tiles % 5 < 2));
    swaps <= {swaps[Stages-1:0], j == 4};
    if (j >= 0 && j < 4) begin
      for (int k = 0; k < Length; k++) begin
        value = draw(tiles >> (j % 2 * 2), -128, 127);
        column[8*k+:8] <= value;
        next_weights[(tiles%5<2 ? j^2 : j)*Length+k] = value == -128 ? -127 : value;
      end
    end

    for (int k = 0; k < Length; k++) begin
      inputs[cycle*Length+k] = draw(cycle, -255, 255);
      x[9*k+:9] <= cycle < k / 2 ? 0 : inputs[(cycle-k/2)*Length+k];
    end
    for (int i = 0; i < 4; i++) begin
      value = 1 << (FieldBits - 1);
      for (int k = 0; k < Length; k++) value += weights[i*Length+k] * inputs[cycle*Length+k];
      expected[4*cycle+i] = value;
    end

    value = draw(cycle, -(1 << 24), (1 << 24) - 1);
    a <= value;
    products[cycle] = value;
    value = draw(cycle / 4, -(1 << 17), (1 << 17) - 1);
    b <= value;
    products[cycle] = products[cycle] * value;
    addends[cycle] = draw(cycle / 16, -(1 << 24), (1 << 24) - 1);
    addends[cycle] = addends[cycle] <<< 18;
    c <= addends[cycle];

    if (cycle >= first_checked + Stages + 3) begin
      for (int i = 0; i < 4; i++) begin
        value = expected[4*(cycle-Stages-3)+i];
        if (sums_q[FieldBits*i+:FieldBits] !== value) begin
          $fatal(1, "cycle %0d: column %0d gives %0d, not %0d", cycle, i, sums_q[FieldBits*i+:FieldBits], value);
        end
      end
      if (result !== products[cycle-4] + addends[cycle-3]) $fatal(1, "cycle %0d: the multiply-add is wrong", cycle);
      checked++;
    end

    cycle++;
    if (cycle == Cycles) begin
      if (tiles < 16) $fatal(1, "only %0d tiles were tried", tiles);
      $display("DSP48E%0d, cascade of %0d: %0d cycles and %0d tiles are right", Generation, Length, checked, tiles);
      $finish;
    end
  end
endmodule
