// The whole scoreboard never releases an instruction while an earlier one of another unit that it conflicts with is
// unfinished. The solver chooses the program, the two instructions and the units' pace.
module scoreboard_proof
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input logic                   clk_i,
    input logic                   rst_i,
    input footprint_t             footprint_i,
    input logic       [Units-1:0] retired_i,
    input logic                   vector_issued_i,
    input logic                   follows_i
);
  localparam int Depth = queue_depth(UnitArray);

  logic [Units-1:0] released_o, array_waits_for_o;
  logic idle_o, hold_o;

  systola_scoreboard dut (
      .clk_i,
      .rst_i,
      .footprint_i,
      .retired_i,
      .vector_issued_i,
      .released_o,
      .array_waits_for_o,
      .idle_o,
      .hold_o
  );

  function automatic logic meet_in_local(footprint_t a, footprint_t b);
    return ((a.writes_local && (b.reads_local || b.writes_local)) || (a.reads_local && b.writes_local))
        && a.local_first <= b.local_last && b.local_first <= a.local_last;
  endfunction

  function automatic logic meet_in_dram(footprint_t a, footprint_t b);
    footprint_t both;
    both = a | b;
    return ((both.unit[UnitDram0Read] && both.unit[UnitDram0Write])
            || (both.unit[UnitDram1Read] && both.unit[UnitDram1Write]))
        && a.dram_first <= b.dram_last && b.dram_first <= a.dram_last;
  endfunction

  // Only what its unit can do.
  function automatic logic is_possible(footprint_t f);
    return (f.unit & (f.unit - 1'b1)) == '0 && f.local_first <= f.local_last && f.dram_first <= f.dram_last
        && (!f.writes_local || f.unit[UnitDram0Read] || f.unit[UnitDram1Read] || f.unit[UnitVector])
        && !(f.reads_local && (f.unit[UnitDram0Read] || f.unit[UnitDram1Read]))
        && (f.banks == '0 || f.unit[UnitArray] || f.unit[UnitVector]);
  endfunction

  // Each instruction is a bit in its unit's shift registers, so these are counts in unary.
  typedef logic [Depth-1:0] count_t;
  count_t [Units-1:0] unreleased_q, unretired_q;
  count_t unissued_q;

  function automatic count_t update(count_t count, logic up, logic down);
    return up == down ? count : up ? {count[Depth-2:0], 1'b1} : count >> 1;
  endfunction

  // How many reports of progress each of the two followed instructions still needs.
  logic was_reset_q = 1'b0;
  footprint_t earlier_q, later_q;
  count_t until_retired_q, until_issued_q, until_released_q;

  always_ff @(posedge clk_i) begin
    unissued_q <= update(unissued_q, footprint_i.unit[UnitVector], vector_issued_i);
    if ((retired_i & earlier_q.unit) != '0) until_retired_q <= until_retired_q >> 1;
    if (vector_issued_i) until_issued_q <= until_issued_q >> 1;
    if ((released_o & later_q.unit) != '0) until_released_q <= until_released_q >> 1;

    for (int u = 0; u < Units; u++) begin
      unreleased_q[u] <= update(unreleased_q[u], footprint_i.unit[u], released_o[u]);
      unretired_q[u]  <= update(unretired_q[u], footprint_i.unit[u], retired_i[u]);
      if (follows_i && footprint_i.unit[u] && earlier_q.unit == '0) begin
        earlier_q <= footprint_i;
        until_retired_q <= update(unretired_q[u], 1'b1, retired_i[u]);
        until_issued_q <= update(unissued_q, 1'b1, vector_issued_i);
      end else if (follows_i && footprint_i.unit[u] && !earlier_q.unit[u] && later_q.unit == '0) begin
        later_q <= footprint_i;
        until_released_q <= update(unreleased_q[u], 1'b1, released_o[u]);
      end
    end
    if (rst_i) begin
      {unreleased_q, unretired_q, unissued_q, earlier_q, later_q, until_released_q} <= '0;
      was_reset_q <= 1'b1;
    end
  end

  always_comb begin
    assume (rst_i == !was_reset_q && is_possible(footprint_i));
    for (int u = 0; u < Units; u++) begin
      if (was_reset_q && footprint_i.unit[u]) assume (!unretired_q[u][Depth-1]);
      if (was_reset_q && retired_i[u]) assume (unretired_q[u] != unreleased_q[u]);
    end
    if (was_reset_q && vector_issued_i) assume (unissued_q != unreleased_q[UnitVector]);
    if (was_reset_q && retired_i[UnitVector]) assume (unretired_q[UnitVector] != unissued_q);

    if (was_reset_q && (released_o & later_q.unit) != '0 && until_released_q == count_t'(1)) begin
      if (meet_in_local(earlier_q, later_q) || meet_in_dram(earlier_q, later_q)) assert (until_retired_q == '0);
      if ((earlier_q.banks & later_q.banks) != '0)
        assert ((earlier_q.unit[UnitVector] ? until_issued_q : until_retired_q) == '0);
      if (earlier_q.unit[UnitWeights] && later_q.unit[UnitArray] && later_q.starts_tile) assert (until_retired_q == '0);
    end
  end

  // What makes it inductive. While the earlier instruction is unfinished, each history that recorded it covers it,
  // and the later one carries that history's answer through the pipeline and its gate: a ticket that is no older.

  localparam int VectorReads = Units, FirstDram = VectorReads + 1, ArrayBanks = FirstDram + 4;
  localparam int VectorBanks = ArrayBanks + 1, LatestWeights = VectorBanks + 1, Histories = LatestWeights + 1;

  function automatic logic is_unary(count_t count);
    return (count & (count + 1'b1)) == '0;
  endfunction

  function automatic ticket_t number(count_t count);
    return count[3] ? 4 : count[2] ? 3 : count[1] ? 2 : ticket_t'(count[0]);
  endfunction

  function automatic logic is_within(count_t part, count_t whole);
    return is_unary(part) && is_unary(whole) && (part & ~whole) == '0;
  endfunction

  // For each history, whether the later instruction must still wait on it.
  logic [Histories-1:0] binds;
  // What the histories answered, in the cycle after the later instruction came.
  logic is_new_q;
  wait_t [Histories-1:0] answers_q;

  always_ff @(posedge clk_i) begin
    is_new_q <= later_q.unit == '0;
    for (int h = 0; h < Histories; h++) if (is_new_q) answers_q[h] <= dut.found[h];
  end

  for (genvar h = 0; h < Histories; h++) begin : g_history
    localparam int Owner = h < VectorReads ? h : h >= FirstDram && h < ArrayBanks ? h - FirstDram
        : h == ArrayBanks ? int'(UnitArray) : h == LatestWeights ? int'(UnitWeights) : int'(UnitVector);
    localparam int Count = h == VectorBanks ? Units : Owner;
    count_t needs;
    ticket_t unfinished;
    logic is_open;
    wait_t answer;

    assign needs = h == VectorBanks ? until_issued_q : until_retired_q;
    assign unfinished = number(h == VectorBanks ? unissued_q : unretired_q[Owner]);
    assign is_open = was_reset_q && earlier_q.unit[Owner] && needs != '0;
    assign answer = is_new_q ? dut.found[h] : answers_q[h];

    function automatic logic is_recent(ticket_t ticket);
      ticket_t place;
      place = ticket - dut.done_q[Count];
      return place >= number(needs) && place <= unfinished;
    endfunction

    always_comb if (later_q.unit != '0 && binds[h]) assert (answer.valid && is_recent(answer.ticket));

    if (h < ArrayBanks) begin : g_intervals
      localparam bit Writes = h == int'(UnitDram0Read) || h == int'(UnitDram1Read) || h == int'(UnitVector);
      localparam int Most = 2;
      logic [Most-1:0][1:0] firsts, lasts;
      ticket_t [Most:0] tickets;
      logic [Most:0] valid;
      logic [1:0] first, last;
      logic recorded, is_covered;
      int entries;

      if (h < FirstDram) begin : g_local
        assign entries = dut.g_local[h].u_history.Depth;
        assign {firsts, lasts} = {4'(dut.g_local[h].u_history.first_q), 4'(dut.g_local[h].u_history.last_q)};
        assign {tickets, valid} = {18'(dut.g_local[h].u_history.ticket_q), 3'(dut.g_local[h].u_history.valid_q)};
        assign {first, last} = {earlier_q.local_first, earlier_q.local_last};
        assign recorded = is_open && (Writes ? earlier_q.writes_local : earlier_q.reads_local);
        assign binds[h] = recorded && (later_q.writes_local || (Writes && later_q.reads_local))
            && first <= later_q.local_last && later_q.local_first <= last;
      end else begin : g_dram
        assign entries = dut.g_dram[Owner].u_history.Depth;
        assign {firsts, lasts} = {4'(dut.g_dram[Owner].u_history.first_q), 4'(dut.g_dram[Owner].u_history.last_q)};
        assign {tickets, valid} = {18'(dut.g_dram[Owner].u_history.ticket_q), 3'(dut.g_dram[Owner].u_history.valid_q)};
        assign {first, last} = {earlier_q.dram_first, earlier_q.dram_last};
        assign recorded = is_open;
        assign binds[h] = recorded && meet_in_dram(earlier_q, later_q);
      end

      // An entry covers the instruction, and none before that entry is older.
      always_comb begin
        is_covered = 1'b1;
        for (int k = Most; k >= 0; k--) begin
          if (k < Most && k < entries) is_covered |= firsts[k%Most] <= first && lasts[k%Most] >= last;
          if (k <= entries) is_covered &= valid[k] && is_recent(tickets[k]);
        end
        if (recorded) assert (is_covered);
      end
    end else if (h <= VectorBanks) begin : g_banks
      logic [AccumulatorBanks-1:0] valid;
      ticket_t [AccumulatorBanks-1:0] places;  // counted from the last finished instruction

      assign valid = dut.g_banks[h].u_history.valid_q;
      assign binds[h] = is_open && (earlier_q.banks & later_q.banks) != '0;

      always_comb begin
        for (int b = 0; b < AccumulatorBanks; b++) places[b] = dut.g_banks[h].u_history.ticket_q[b] - dut.done_q[Count];
        for (int b = 0; b < AccumulatorBanks; b++) begin
          if (is_open && earlier_q.banks[b]) assert (valid[b] && places[b] >= number(needs));
          if (was_reset_q && valid[b]) begin
            assert (places[b] <= unfinished);
            for (int c = 0; c < AccumulatorBanks; c++) begin
              assert (dut.g_banks[h].u_history.younger_q[b][c] == (valid[c] && places[c] > places[b]));
            end
          end
        end
      end
    end else begin : g_weights
      assign binds[h] = is_open && later_q.unit[UnitArray] && later_q.starts_tile;
    end
  end

  for (genvar u = 0; u < Units; u++) begin : g_unit
    logic [2:0] gated, ahead;
    logic [1:0] place;
    logic has_head;
    wait_t [Histories-1:0] stored;

    assign has_head = dut.g_unit[u].u_gate.valid;
    assign gated = dut.g_unit[u].u_gate.u_waits.stored + 3'(has_head);
    assign ahead = 3'(number(until_released_q >> 1));
    assign place = 2'(dut.g_unit[u].u_gate.u_waits.read_q + ahead - 3'(has_head));
    assign stored = $bits(stored)'(has_head && ahead == '0 ? dut.g_unit[u].u_gate.u_waits.item_o
        : dut.g_unit[u].u_gate.u_waits.items[place]);

    always_comb begin
      if (was_reset_q) begin
        assert (is_within(unreleased_q[u], unretired_q[u]) && dut.g_unit[u].u_gate.u_waits.stored <= Depth);
        assert (dut.next_q[u] == dut.done_q[u] + number(unretired_q[u]) + 1'b1);
        assert (number(unreleased_q[u]) == ticket_t'(gated) + ticket_t'(dut.push_q[u]) + ticket_t'(dut.compared_q[u]));
        if (earlier_q.unit[u]) assert (is_within(until_retired_q, unretired_q[u]));
        if (later_q.unit[u]) assert (is_within(until_released_q, unreleased_q[u]));
      end
      if (was_reset_q && later_q.unit[u] && is_new_q) assert (dut.compared_q[u] && until_released_q == unreleased_q[u]);
      if (was_reset_q && later_q.unit[u] && !is_new_q && until_released_q != '0) begin
        assert (ahead < gated + 3'(dut.push_q[u]));
        for (int h = 0; h < Histories; h++) begin
          if (dut.watches(u, h)) assert (answers_q[h] == (ahead < gated ? stored[dut.watched(u, h)] : dut.found_q[h]));
        end
      end
    end
  end

  always_comb begin
    if (was_reset_q) begin
      assert (is_possible(earlier_q) && is_possible(later_q) && (earlier_q.unit & later_q.unit) == '0);
      if (earlier_q.unit == '0) assert (later_q.unit == '0);
      assert (is_within(unreleased_q[UnitVector], unissued_q) && is_within(unissued_q, unretired_q[UnitVector]));
      assert (dut.next_q[UnitVector] == dut.done_q[Units] + number(unissued_q) + 1'b1);
      if (earlier_q.unit[UnitVector]) assert (is_within(until_issued_q, unissued_q));
    end
  end
endmodule
