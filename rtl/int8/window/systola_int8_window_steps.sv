// Turns the window engine's instructions into steps. A maximum takes a step for each digit of each item.
//
// A Filter takes a step for each tap, and then one for each number in each row's series, except for up to taps - 1 of
// the zeros around the row. Leading zeros are skipped by starting the row's first item that much nearer to the filter's
// output. Trailing ones are skipped by letting the row's last items leave while the next row enters, so only the last
// row needs steps for them.
module systola_int8_window_steps
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           offered_i,
    input  logic [127:0]   instruction_i,
    output logic           starts_o,
    input  logic           room_i,
    output logic           valid_o,
    input  logic           ready_i,
    output window_step_t   step_o,
    output logic           reads_o,
    output local_address_t address_o
);
  typedef enum logic [1:0] {
    Idle,
    Taps,
    Rows,
    Flush
  } state_e;

  // Every instruction is run as a Filter. The others have one tap and no zeros.
  typedef struct packed {
    logic [1:0] last_tap;
    logic [1:0] delay;  // steps from an item's start to its sum
    logic [1:0] extra;  // steps in a row beyond its items
    logic [1:0] lead;  // zeros that take a step
    logic [1:0] trail;
    logic [1:0] flush;  // trailing zeros that do not
  } shape_t;

  typedef logic [10:0] steps_t;

  function automatic shape_t shape_of(logic [1:0] last_tap, logic [1:0] lead, logic [1:0] trail);
    shape_t shape;
    shape.last_tap = last_tap;
    shape.delay = lead > last_tap ? '0 : last_tap - lead;
    shape.lead = lead > last_tap ? lead - last_tap : '0;
    shape.flush = trail > shape.delay ? shape.delay : trail;
    shape.trail = trail - shape.flush;
    shape.extra = shape.delay - shape.flush;
    return shape;
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // Only some of the fields are read.
  filter_t filter, filter_q;
  lane_maximum_t maximum;
  /* verilator lint_on UNUSEDSIGNAL */
  shape_t shape, shape_q;
  logic has_taps, is_maximum_q, across_lanes_q, is_zero_q, is_wide_q;
  logic [5:0] last_lane_q;
  local_address_t low_offset_q, tap_address_q, source;
  sum_address_t accumulator;

  state_e state_q;
  logic swaps_q, wants_low_q;
  logic [1:0] tap_cell_q, zeros_left_q, flush_left_q;
  steps_t steps, steps_q, steps_left_q;  // in a row, less one
  logic few_left_q, last_row_q;  // steps_left_q is under 4, and rows_left_q is 0
  logic [$bits(filter.rows)-1:0] rows_left_q;
  logic [FilterTaps-1:0] reached_q;  // the cells that this row's items have come to

  // Bit k is of k steps ago: whether an item started, and whether it was the last of its row.
  logic [FilterTaps-1:0] items, last_items;
  logic [FilterTaps-1:1] items_q, last_items_q;
  logic moves, in_row, is_input, ends_row, ends_rows, emits;

  assign filter = instruction_i;
  assign maximum = instruction_i;
  assign has_taps = filter.opcode == OpFilter && !filter.reads_zeros;
  assign shape = has_taps ? shape_of(filter.taps, filter.lead, filter.trail) : '0;
  assign steps = steps_t'(filter.count) + steps_t'(shape.extra);

  assign in_row = state_q == Rows && !wants_low_q;
  assign is_input = zeros_left_q == '0 && (!few_left_q || steps_left_q[1:0] >= shape_q.trail);
  assign ends_row = in_row && few_left_q && steps_left_q[1:0] == '0;
  assign ends_rows = ends_row && last_row_q;
  assign items = {items_q, in_row && (!few_left_q || steps_left_q[1:0] >= shape_q.extra)};
  assign last_items = {last_items_q, in_row && few_left_q && steps_left_q[1:0] == shape_q.extra};
  assign emits = items[shape_q.delay];

  assign valid_o = state_q != Idle && (room_i || !filter_q.finishes || state_q == Taps);
  assign moves = valid_o && ready_i;
  assign starts_o = offered_i && (state_q == Idle || (moves && step_o.is_last));
  assign reads_o = state_q == Taps || (state_q == Rows && is_input && !is_zero_q);
  assign address_o = state_q == Taps ? tap_address_q : wants_low_q ? source + low_offset_q : source;

  always_comb begin
    step_o = '0;
    step_o.is_last = state_q == Flush ? flush_left_q == 2'd1 : ends_rows && shape_q.flush == '0;
    step_o.is_tap = state_q == Taps;
    step_o.tap_cell = tap_cell_q;
    step_o.swaps = in_row && swaps_q;
    step_o.zero_point = filter_q.zero_point;
    step_o.advances = 1'b1;
    if (in_row && is_input) step_o.multiplies = reached_q & ~(4'b1110 << shape_q.last_tap);
    if (state_q == Taps) step_o.restarts = '1;
    if (ends_row) step_o.restarts = 4'b1110 << shape_q.flush;
    step_o.is_high = filter_q.is_high;
    step_o.is_zero = is_zero_q;
    step_o.is_low_digit = wants_low_q;
    step_o.is_wide = is_wide_q;
    step_o.across_lanes = across_lanes_q;
    step_o.last_lane = last_lane_q;
    step_o.visit.valid = emits;
    step_o.visit.finishes = emits && filter_q.finishes;
    step_o.visit.clears = is_zero_q;
    step_o.visit.is_maximum = is_maximum_q;
    step_o.visit.address = accumulator;
  end

  always_ff @(posedge clk_i) begin
    if (moves) begin
      items_q <= items[FilterTaps-2:0];
      last_items_q <= last_items[FilterTaps-2:0];
      wants_low_q <= is_wide_q && !wants_low_q;
      if (state_q == Taps) begin
        tap_cell_q <= tap_cell_q + 1'b1;
        tap_address_q <= tap_address_q - 1'b1;
        if (tap_cell_q == shape_q.last_tap) state_q <= Rows;
      end
      if (in_row) begin
        swaps_q <= 1'b0;
        steps_left_q <= steps_left_q - 1'b1;
        if (steps_left_q == steps_t'(4)) few_left_q <= 1'b1;
        reached_q <= {1'b1, reached_q[FilterTaps-1:1]};
        if (zeros_left_q != '0) zeros_left_q <= zeros_left_q - 1'b1;
      end
      if (ends_row) begin
        rows_left_q <= rows_left_q - 1'b1;
        last_row_q <= rows_left_q == 1;
        steps_left_q <= steps_q;
        few_left_q <= steps_q[10:2] == '0;
        reached_q <= 4'b1111 << shape_q.delay;
        zeros_left_q <= shape_q.lead;
      end
      flush_left_q <= state_q == Flush ? flush_left_q - 1'b1 : shape_q.flush;
      if (ends_rows) state_q <= Flush;
      if (step_o.is_last) state_q <= Idle;
    end

    if (starts_o) begin
      state_q <= has_taps ? Taps : Rows;
      filter_q <= filter;
      shape_q <= shape;
      is_maximum_q <= filter.opcode != OpFilter;
      across_lanes_q <= filter.opcode == OpLaneMaximum;
      is_zero_q <= filter.opcode == OpFilter && filter.reads_zeros;
      is_wide_q <= filter.opcode != OpFilter && maximum.wide_source;
      wants_low_q <= filter.opcode != OpFilter && maximum.wide_source;
      last_lane_q <= filter.opcode == OpLaneMaximum ? maximum.lanes : '1;
      low_offset_q <= maximum.low_source - maximum.source;
      // The last tap is nearest to the output.
      tap_address_q <= filter.constants + local_address_t'(filter.taps);
      tap_cell_q <= '0;
      swaps_q <= has_taps;
      rows_left_q <= filter.rows;
      last_row_q <= filter.rows == '0;
      steps_q <= steps;
      steps_left_q <= steps;
      few_left_q <= filter.count[9:2] == '0 && filter.count[1:0] <= ~shape.extra;
      reached_q <= 4'b1111 << shape.delay;
      zeros_left_q <= shape.lead;
      items_q <= '0;
      last_items_q <= '0;
    end
    if (rst_i) state_q <= Idle;
  end

  systola_int8_walk #(
      .Bits($bits(local_address_t))
  ) u_source (
      .clk_i,
      .starts_i(starts_o),
      .first_i(filter.source),
      .step_i(local_address_t'(filter.source_step)),
      .row_step_i(local_address_t'(filter.source_row_step)),
      .next_item_i(moves && in_row && zeros_left_q == '0),
      .next_row_i(moves && ends_row),
      .address_o(source)
  );

  systola_int8_walk #(
      .Bits($bits(sum_address_t))
  ) u_accumulator (
      .clk_i,
      .starts_i(starts_o),
      .first_i(sum_address_t'(filter.accumulator)),
      .step_i(sum_address_t'(filter.accumulator_step)),
      .row_step_i(sum_address_t'(filter.accumulator_row_step)),
      .next_item_i(moves && emits),
      .next_row_i(moves && last_items[shape_q.delay]),
      .address_o(accumulator)
  );
endmodule
