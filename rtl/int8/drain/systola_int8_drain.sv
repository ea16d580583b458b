// The unit that runs Drain and LoadTable. Parameters and entries travel in line with the sums, so no instruction has to
// wait for the one before it to leave the lanes.
module systola_int8_drain
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           valid_i,
    output logic           ready_o,
    input  logic [127:0]   instruction_i,
    output logic           retired_o,
    output logic           busy_o,
    input  logic           array_available_i,
    output sum_request_t   array_request_o,
    input  sum_t           array_sums_i[ArraySize],
    input  logic           window_available_i,
    output sum_request_t   window_request_o,
    input  sum_t           window_sums_i[ArraySize],
    output logic           read_valid_o,
    output local_address_t read_address_o,
    input  logic           read_grant_i,
    input  digits_t        read_data_i,
    output logic           write_valid_o,
    output local_address_t write_address_o,
    output digits_t        write_data_o
);
  // The cycles of systola_int8_drain_lane in which it needs to be told something.
  localparam int Scales = 1, LooksUp = 5, Follows = 6, GivesLow = 10, GivesHigh = 11;

  logic [127:0] next;
  logic has_next, starts, step_valid, step_ready, reads, claims;
  local_address_t address;
  /* verilator lint_off UNUSEDSIGNAL */  // Only some of the fields are read.
  drain_step_t step, passing, arrived, scaling, looking_up, following, giving_low, giving_high;
  logic [63:0] entry_bytes;
  /* verilator lint_on UNUSEDSIGNAL */
  drain_step_t [GivesHigh:1] after_q;
  drain_control_t control;
  line_t entry;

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

  systola_int8_drain_steps u_steps (
      .clk_i,
      .rst_i,
      .offered_i(has_next),
      .instruction_i(next),
      .starts_o(starts),
      .array_available_i,
      .window_available_i,
      .valid_o(step_valid),
      .ready_i(step_ready),
      .step_o(step),
      .reads_o(reads),
      .address_o(address)
  );

  systola_int8_read_stage #(
      .step_t(drain_step_t)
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

  assign claims = step_valid && step_ready && step.is_item;
  assign array_request_o = '{claims: claims && !step.from_window, takes: arrived.is_item && !arrived.from_window};
  assign window_request_o = '{claims: claims && step.from_window, takes: arrived.is_item && arrived.from_window};

  always_ff @(posedge clk_i) begin
    after_q <= {after_q[GivesHigh-1:1], arrived};
    if (rst_i) after_q <= '0;
  end

  assign scaling = after_q[Scales];
  assign looking_up = after_q[LooksUp];
  assign following = after_q[Follows];
  assign giving_low = after_q[GivesLow];
  assign giving_high = after_q[GivesHigh];

  assign entry_bytes = 64'(read_data_i >> {arrived.place, 6'b0});

  systola_delay #(
      .Width($bits(line_t)),
      .Cycles(LooksUp)
  ) u_entry (
      .clk_i,
      .data_i({entry_bytes[32+:18], entry_bytes[0+:18]}),
      .data_o(entry)
  );

  assign control = '{
          takes_row: ParameterRows'(arrived.is_parameter) << arrived.number[3:0],
          is_low_digit: arrived.is_low_digit,
          wide_source: arrived.wide_source,
          from_window: arrived.from_window,
          adds: scaling.adds,
          multiplies: scaling.multiplies,
          table_number: looking_up.table_number,
          writes_entry: looking_up.is_entry,
          entry: looking_up.number,
          uses_table: following.uses_table,
          gives_low_digit: giving_low.wide_result
      };

  for (genvar j = 0; j < ArraySize; j++) begin : g_lane
    systola_int8_drain_lane u_lane (
        .clk_i,
        .control_i(control),
        .entry_i(entry),
        .digit_i(read_data_i[8*j+:8]),
        .array_sum_i(array_sums_i[j]),
        .window_sum_i(window_sums_i[j]),
        .digit_o(write_data_o[8*j+:8])
    );
  end

  always_ff @(posedge clk_i) begin
    busy_o <= passing.is_parameter || passing.is_entry || passing.is_low_digit || passing.is_item;
    write_valid_o <= giving_low.wide_result || giving_high.is_item;
    write_address_o <= giving_low.wide_result ? giving_low.low_result : giving_high.result;
    retired_o <= giving_high.is_last;
    if (rst_i) {busy_o, write_valid_o, retired_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i) writes_one_digit : assert (!(giving_low.wide_result && giving_high.is_item));
`endif
endmodule
