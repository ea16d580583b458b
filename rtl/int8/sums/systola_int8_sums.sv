// A unit's accumulators, and its queue of finished sums for the drain.
//
// The terms come a cycle after their visit, and any accumulator may be visited in any cycle. The unit cannot stall
// there, so it reserves a place in the queue, while room_o is high, for each step that will finish a sum. The drain may
// claim a sum while available_o is high, and take it from sums_o two or more cycles later.
module systola_int8_sums
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
#(
    parameter bit HasMaximum = 1'b0
) (
    input  logic         clk_i,
    input  logic         rst_i,
    output logic         room_o,
    input  logic         reserves_i,
    input  visit_t       visit_i,
    input  term_t        terms_i[ArraySize],
    output logic         available_o,
    input  sum_request_t request_i,
    output sum_t         sums_o[ArraySize]
);
  /* verilator lint_off UNUSEDSIGNAL */  // Only some of the fields are read.
  visit_t adding_q, writing_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic follows_last_q, follows_second_last_q, empties_q;
  sum_slot_t push_slot_q, head_slot_q;
  sum_control_t control;

  always_ff @(posedge clk_i) begin
    adding_q <= visit_i;
    writing_q <= adding_q;
    follows_last_q <= adding_q.valid && adding_q.address == visit_i.address;
    follows_second_last_q <= writing_q.valid && writing_q.address == visit_i.address;
    empties_q <= visit_i.finishes || visit_i.clears;
    if (writing_q.finishes) push_slot_q <= push_slot_q + 1'b1;
    if (request_i.takes) head_slot_q <= head_slot_q + 1'b1;
    if (rst_i) {adding_q, writing_q, push_slot_q, head_slot_q} <= '0;
  end

  assign control = '{
          read_address: visit_i.address,
          follows_last: follows_last_q,
          follows_second_last: follows_second_last_q,
          is_maximum: adding_q.is_maximum,
          empties: empties_q,
          writes: writing_q.valid,
          write_address: writing_q.address,
          pushes: writing_q.finishes,
          push_slot: push_slot_q,
          head_slot: head_slot_q
      };

  systola_int8_tally #(
      .Limit(SumQueueDepth),
      .StartsFull(1'b1)
  ) u_room (
      .clk_i,
      .rst_i,
      .up_i(request_i.takes),
      .down_i(reserves_i),
      .any_o(room_o)
  );

  systola_int8_tally #(
      .Limit(SumQueueDepth)
  ) u_unclaimed (
      .clk_i,
      .rst_i,
      .up_i(visit_i.finishes),
      .down_i(request_i.claims),
      .any_o(available_o)
  );

  for (genvar j = 0; j < ArraySize; j++) begin : g_lane
    systola_int8_sum_lane #(
        .HasMaximum(HasMaximum)
    ) u_lane (
        .clk_i,
        .control_i(control),
        .term_i(terms_i[j]),
        .head_o(sums_o[j])
    );
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && visit_i.finishes) finishes_only_a_visit : assert (visit_i.valid);
`endif
endmodule
