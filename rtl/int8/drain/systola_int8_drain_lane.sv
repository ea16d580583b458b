// One lane of the drain. The comments count cycles from the arrival of an item's operand.
//
// A row of parameters is replaced as it arrives, while earlier items are still under way. That is safe because row k
// comes at least k + 1 cycles after the last of them, and no item needs it later than that.
module systola_int8_drain_lane
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  drain_control_t control_i,
    input  line_t          entry_i,
    input  digit_t         digit_i  /*verilator public_flat_rd*/,
    input  sum_t           array_sum_i  /*verilator public_flat_rd*/,
    input  sum_t           window_sum_i  /*verilator public_flat_rd*/,
    output digit_t         digit_o
);
  /*verilator no_inline_module*/
  typedef logic signed [23:0] value_t;

  // 0: The operand and the sum arrive.
  parameters_t lane_q;
  digit_t low_q;
  word_t operand_q;
  sum_t sum_q;

  always_ff @(posedge clk_i) begin
    for (int row = 0; row < ParameterRows; row++) if (control_i.takes_row[row]) lane_q[8*row+:8] <= digit_i;
    if (control_i.is_low_digit) low_q <= digit_i;
    operand_q <= {digit_i, control_i.wide_source ? low_q : 8'b0} ^ 16'h0080;
    sum_q <= control_i.from_window ? window_sum_i : array_sum_i;
  end

  // 1 to 3: The sum is scaled.
  sum_t shifted;
  logic signed [24:0] limited, addend_q;
  logic signed [17:0] factor;
  /* verilator lint_off UNUSEDSIGNAL */  // The low bits are shifted out, and the top ones repeat the sign.
  logic signed [47:0] scaled;
  /* verilator lint_on UNUSEDSIGNAL */

  assign shifted = sum_q >>> {lane_q.shift, 2'b0};
  assign limited = &shifted[35:24] || ~|shifted[35:24] ? shifted[24:0] : {sum_q[35], {24{!sum_q[35]}}};
  assign factor = lane_q.multiplier + (control_i.multiplies ? 18'(operand_q) <<< 1 : 18'sd0);

  always_ff @(posedge clk_i) addend_q <= 25'(lane_q.offset) + (control_i.adds ? 25'(operand_q) <<< 2 : 25'sd0);

  systola_int8_multiply_add #(
      .Generation(DspGeneration)
  ) u_scale (
      .clk_i,
      .a_i(limited),
      .b_i(factor),
      .c_i(48'(addend_q) <<< 18),
      .result_o(scaled)
  );

  // 4 and 5: The value is limited, and its entry looked up.
  value_t value_q, late_value_q;
  logic [12:0] steps;
  logic [6:0] entry;
  line_t line;

  always_ff @(posedge clk_i) begin
    value_q <= &scaled[43:41] || ~|scaled[43:41] ? scaled[41:18] : {scaled[43], {23{!scaled[43]}}};
    late_value_q <= value_q;
  end

  // Entries are spaced like floating-point numbers: eight to each doubling.
  assign steps = value_q[23] ? ~value_q[22:10] : value_q[22:10];

  always_comb begin
    entry = 7'(steps[3:0]);
    for (int top = 4; top < 13; top++) if (steps[top]) entry = {4'(top - 2), steps[top-1-:3]};
  end

  systola_ram #(
      .Width($bits(line_t)),
      .Depth(512)
  ) u_tables (
      .clk_i,
      .write_i(control_i.writes_entry),
      .write_address_i(control_i.entry),
      .data_i(entry_i),
      .read_i(1'b1),
      .read_address_i({control_i.table_number, value_q[23], entry}),
      .data_o(line)
  );

  // 6 to 8: It follows its line.
  logic signed [17:0] intercept_q;
  /* verilator lint_off UNUSEDSIGNAL */  // As with the scaled sum.
  logic signed [47:0] followed;
  /* verilator lint_on UNUSEDSIGNAL */

  always_ff @(posedge clk_i) intercept_q <= control_i.uses_table ? line.intercept : 18'(lane_q.intercept);

  systola_int8_multiply_add #(
      .Generation(DspGeneration)
  ) u_line (
      .clk_i,
      .a_i(25'(late_value_q)),
      .b_i(control_i.uses_table ? line.slope : late_value_q[23] ? lane_q.negative : lane_q.positive),
      .c_i(48'(intercept_q) <<< 16 | 48'h8000),
      .result_o(followed)
  );

  // 9 to 11: The word is limited. Its low digit leaves first, and the high one a cycle later.
  logic signed [25:0] unlimited;
  word_t word_q;
  digit_t high_q;

  assign unlimited = followed[41:16];

  always_ff @(posedge clk_i) begin
    if (unlimited > 26'(lane_q.high)) word_q <= lane_q.high;
    else word_q <= unlimited < 26'(lane_q.low) ? lane_q.low : word_t'(unlimited);
    high_q  <= word_q[15:8];
    digit_o <= control_i.gives_low_digit ? word_q[7:0] ^ 8'h80 : high_q;
  end
endmodule
