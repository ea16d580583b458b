// The unit that runs Filter, Maximum and LaneMaximum: a vector a cycle, lane by lane, into its own accumulators.
module systola_int8_window
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           double_clk_i,
    input  logic           rst_i,
    input  logic           valid_i,
    output logic           ready_o,
    input  logic [127:0]   instruction_i,
    output logic           retired_o,
    output logic           busy_o,
    output logic           read_valid_o,
    output local_address_t read_address_o,
    input  logic           read_grant_i,
    input  digits_t        read_data_i,
    output logic           available_o,
    input  sum_request_t   request_i,
    output sum_t           sums_o[ArraySize]
);
  logic [127:0] next;
  logic has_next, starts, room, step_valid, step_ready, reads;
  local_address_t address;
  /* verilator lint_off UNUSEDSIGNAL */  // Each stage reads only some of a step's fields.
  window_step_t step, passing, arrived, entering_q, sampling_q, multiplied_q, adding_q, summed_q;
  /* verilator lint_on UNUSEDSIGNAL */
  window_control_t control;
  logic [1:0] half, loads_q;
  logic [ArraySize-1:0] compared;
  logic [15:0] words[ArraySize], largest;
  term_t terms[ArraySize];

  systola_int8_front u_front (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .instruction_i,
      .valid_o(has_next),
      .starts_i(starts),
      .instruction_o(next)
  );

  systola_int8_window_steps u_steps (
      .clk_i,
      .rst_i,
      .offered_i(has_next),
      .instruction_i(next),
      .starts_o(starts),
      .room_i(room),
      .valid_o(step_valid),
      .ready_i(step_ready),
      .step_o(step),
      .reads_o(reads),
      .address_o(address)
  );

  systola_int8_read_stage #(
      .step_t(window_step_t)
  ) u_read (
      .clk_i,
      .rst_i,
      .valid_i(step_valid),
      .ready_o(step_ready),
      .step_i(step),
      .reads_i(reads),
      .address_i(address),
      .read_valid_o,
      .read_address_o,
      .read_grant_i,
      .passing_o(passing),
      .arrived_o(arrived)
  );

  always_ff @(posedge clk_i) begin
    retired_o <= passing.is_last;
    busy_o <= passing.advances;
    loads_q <= 2'(arrived.is_tap) << arrived.tap_cell[1];
    entering_q <= arrived;
    sampling_q <= entering_q;
    multiplied_q <= sampling_q;
    adding_q <= multiplied_q;
    summed_q <= adding_q;
    if (rst_i) {retired_o, busy_o, entering_q, sampling_q, multiplied_q, adding_q, summed_q} <= '0;
  end

  assign compared = ~({{(ArraySize - 1) {1'b1}}, 1'b0} << arrived.last_lane);
  assign control = '{
          takes_low_tap: arrived.is_tap && !arrived.tap_cell[0],
          takes_high_tap: arrived.is_tap && arrived.tap_cell[0],
          zero_point: arrived.zero_point,
          is_low_digit: arrived.is_low_digit,
          is_wide: arrived.is_wide,
          loads: loads_q,
          swaps: {entering_q.swaps, arrived.swaps},
          multiplies: multiplied_q.multiplies,
          advances: adding_q.advances,
          restarts: adding_q.restarts,
          is_high: summed_q.is_high,
          is_zero: summed_q.is_zero,
          is_maximum: summed_q.visit.is_maximum,
          across_lanes: summed_q.across_lanes
      };

  systola_int8_halves u_halves (
      .clk_i,
      .double_clk_i,
      .rst_i,
      .half_o(half)
  );

  for (genvar j = 0; j < ArraySize; j++) begin : g_lane
    systola_int8_window_lane u_lane (
        .clk_i,
        .double_clk_i,
        .half_i(half),
        .control_i(control),
        .digit_i(read_data_i[8*j+:8]),
        .compared_i(compared[j]),
        .word_o(words[j]),
        .largest_i(largest),
        .term_o(terms[j])
    );
  end

  systola_int8_largest u_largest (
      .clk_i,
      .words_i(words),
      .largest_o(largest)
  );

  systola_int8_sums #(
      .HasMaximum(1'b1)
  ) u_sums (
      .clk_i,
      .rst_i,
      .room_o(room),
      .reserves_i(step_valid && step_ready && step.visit.finishes),
      .visit_i(summed_q.visit),
      .terms_i(terms),
      .available_o,
      .request_i,
      .sums_o
  );
endmodule
