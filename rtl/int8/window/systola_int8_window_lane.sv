// One lane of the window engine: a transposed filter of four taps on one DSP, and the word for a maximum.
//
// word_o follows the digit by a cycle, largest_i is due after five, and the term comes after six. These words count from
// zero, and a lane that is not compared gives zero.
module systola_int8_window_lane
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic            clk_i,
    input  logic            double_clk_i,
    input  logic [1:0]      half_i,
    input  window_control_t control_i,
    input  digit_t          digit_i  /*verilator public_flat_rd*/,
    input  logic            compared_i  /*verilator public_flat_rd*/,
    output logic [15:0]     word_o,
    input  logic [15:0]     largest_i,
    output term_t           term_o
);
  /*verilator no_inline_module*/
  typedef logic signed [17:0] partial_t;

  logic [15:0] pair, late_word;
  logic [8:0] x_q;
  /* verilator lint_off UNUSEDSIGNAL */  // One product has 16 bits, and the bias lies above them.
  logic [2*FieldBits-1:0] first, second;
  /* verilator lint_on UNUSEDSIGNAL */
  digit_t low_q;

  systola_int8_weight_pair u_pair (
      .clk_i,
      .takes_low_i(control_i.takes_low_tap),
      .takes_high_i(control_i.takes_high_tap),
      .digit_i($unsigned(digit_i)),
      .pair_o(pair)
  );

  systola_int8_cascade #(
      .Generation(DspGeneration),
      .Length(1)
  ) u_products (
      .clk_i,
      .double_clk_i,
      .half_i,
      .pairs_i(pair),
      .loads_i(control_i.loads),
      .swaps_i(control_i.swaps),
      .x_i(x_q),
      .first_o(first),
      .second_o(second)
  );

  // These blocks must not be named as those in the cascade are, since Verilator 5.006 would confuse them.
  for (genvar k = FilterTaps - 1; k >= 0; k--) begin : g_tap
    logic signed [15:0] product, product_q;
    partial_t earlier, partial_q;

    assign product = k < 2 ? first[FieldBits*(k%2)+:16] : second[FieldBits*(k%2)+:16];

    if (k == FilterTaps - 1) begin : g_first
      assign earlier = '0;
    end else begin : g_later
      assign earlier = g_tap[k+1].partial_q;
    end

    always_ff @(posedge clk_i) begin
      product_q <= control_i.multiplies[k] ? product : '0;
      if (control_i.restarts[k]) partial_q <= '0;
      else if (control_i.advances) partial_q <= earlier + partial_t'(product_q);
    end
  end

  systola_delay #(
      .Width(16),
      .Cycles(4)
  ) u_word (
      .clk_i,
      .data_i(word_o),
      .data_o(late_word)
  );

  always_ff @(posedge clk_i) begin
    x_q <= 9'(digit_i) - 9'(control_i.zero_point);
    if (control_i.is_low_digit) low_q <= digit_i;
    word_o <= compared_i ? {digit_i, control_i.is_wide ? low_q : 8'b0} ^ 16'h8080 : '0;

    if (control_i.is_zero) term_o <= '0;
    else if (control_i.is_maximum) term_o <= term_t'({control_i.across_lanes ? largest_i : late_word, 8'b0});
    else if (control_i.is_high) term_o <= term_t'(g_tap[0].partial_q) <<< 8;
    else term_o <= term_t'(g_tap[0].partial_q);
  end
endmodule
