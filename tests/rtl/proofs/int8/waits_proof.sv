// At the head of its queue, an instruction is held back exactly while more than `pending` of the named unit's earlier
// instructions are unfinished, however often the counters wrap. The solver chooses the program, the instruction and the
// units' pace. The units are alike, so two of them are given work. That they retire only what has finished is
// reorder_proof's part.
module waits_proof
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
(
    input logic             clk_i,
    input logic             rst_i,
    input logic             valid_i,
    input logic             unit_i,
    input logic             is_noop_i,
    input logic [1:0]       wait_unit_i,
    input logic [5:0]       pending_i,
    input logic             stopped_i,
    input logic [Units-1:0] ready_i,
    input logic [Units-1:0] retired_i,
    input logic             follows_i
);
  localparam int Depth = 2, TicketBits = 8, Period = 2 ** (TicketBits - 2);
  typedef logic [TicketBits-1:0] count_t;

  typedef struct packed {
    count_t ticket;
    logic [2:0] wait_unit;
  } entry_t;

  logic ready_o, idle_o, take;
  logic [Units-1:0] valid_o;
  instruction_t instruction, instruction_o[Units];
  queue_status_t [Units-1:0] status_o;

  assign instruction = instruction_t'({pending_i, 3'(wait_unit_i), is_noop_i ? OpNoOp : OpLoad});
  assign take = valid_i && ready_o;

  systola_int8_waits #(
      .Depth(Depth),
      .InFlight(Depth),
      .TicketBits(TicketBits)
  ) dut (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .unit_i(Units'(1) << unit_i),
      .instruction_i(instruction),
      .stopped_i,
      .idle_o,
      .valid_o,
      .ready_i,
      .instruction_o,
      .retired_i,
      .status_o
  );

  logic was_reset_q = 1'b0;
  logic following_q;
  logic unit_q, named_q, named;
  logic [5:0] pending_q;
  logic [1:0] ahead_q;  // in its queue
  logic [2:0] earlier_q;  // of the named unit, and unfinished
  count_t later_q, ticket_q;

  logic [Units-1:0][2:0] unfinished;
  logic [Units-1:0][1:0] queued;
  logic [Units-1:0] passes;
  entry_t [Units-1:0] followed;

  for (genvar u = 0; u < Units; u++) begin : g_unit
    logic [2:0] unfinished_q;
    logic [1:0] stored, flying;
    logic has_head;
    count_t ticket;
    instruction_t entry;

    assign stored = dut.g_unit[u].u_queue.u_instructions.stored;
    assign flying = dut.g_unit[u].u_queue.u_in_flight.u_order.stored;
    assign has_head = dut.holds_items[u];
    assign queued[u] = stored + 2'(has_head);
    assign passes[u] = dut.g_unit[u].u_queue.passes;
    assign unfinished[u] = unfinished_q;
    assign {ticket, entry} = has_head && ahead_q == '0 ? dut.g_unit[u].u_queue.u_instructions.item_o
        : dut.g_unit[u].u_queue.u_instructions.items[1'(dut.g_unit[u].u_queue.u_instructions.read_q+ahead_q-has_head)];
    assign followed[u] = '{ticket: ticket, wait_unit: entry.wait_unit};

    always_ff @(posedge clk_i) begin
      unfinished_q <= rst_i ? '0 : unfinished_q + 3'(take && unit_i == u) - 3'(status_o[u].retired);
    end

    always_comb begin
      if (retired_i[u]) assume (status_o[u].in_flight);
      if (was_reset_q) begin
        if (idle_o) assert (unfinished_q == '0);
        if (passes[u]) assert (!status_o[u].blocked);

        // What makes it inductive.
        assert (has_head || stored <= 2'(dut.taken_q));
        assert (!(dut.room[u] && stored == Depth) && !(dut.g_unit[u].u_queue.flight_room && flying == Depth));
        if (dut.g_unit[u].u_queue.noop_q) assert (flying != '0);
        if (u >= 2) assert (unfinished_q == '0);
        assert (stored <= Depth && flying <= Depth && status_o[u].in_flight == (flying != '0));
        assert (unfinished_q == 3'(queued[u]) + 3'(flying) && dut.given[u] == dut.finished[u] + count_t'(unfinished_q));
      end
    end
  end

  assign named = wait_unit_i[1];

  always_ff @(posedge clk_i) begin
    if (following_q) begin
      if (passes[unit_q]) {following_q, ahead_q} <= {ahead_q != '0, ahead_q - 1'b1};
      if (status_o[named_q].retired && earlier_q != '0) earlier_q <= earlier_q - 1'b1;
      if (take && unit_i == named_q) later_q <= later_q + 1'b1;
    end else if (take && follows_i && wait_unit_i != '0) begin
      {following_q, unit_q, named_q, pending_q, ticket_q} <= {1'b1, unit_i, named, pending_i, dut.ticket};
      ahead_q <= queued[unit_i] - 2'(passes[unit_i]);
      earlier_q <= unfinished[named] - 3'(status_o[named].retired);
      later_q <= count_t'(unit_i == named);
    end
    if (rst_i) {was_reset_q, following_q} <= 2'b10;
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    assume (wait_unit_i <= 2);

    if (was_reset_q) assert (dut.since_empty_q <= Period);
    if (was_reset_q && following_q) begin
      if (ahead_q == '0 && dut.holds_items[unit_q]) assert (status_o[unit_q].blocked == (6'(earlier_q) > pending_q));

      // What makes it inductive.
      assert (ahead_q < queued[unit_q]);
      assert (followed[unit_q] == {ticket_q, 3'(named_q) + 1'b1});
      assert (dut.given[named_q] == ticket_q + count_t'(pending_q) + later_q && later_q <= dut.since_empty_q);
      if (earlier_q == '0) assert (count_t'(unfinished[named_q]) <= later_q);
      else assert (count_t'(unfinished[named_q]) == count_t'(earlier_q) + later_q);
    end
  end
endmodule
