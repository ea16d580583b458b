// Keeps the program's order between units wherever two instructions touch the same memory and one of them writes.
//
// Each instruction is compared once, on dispatch, with the histories of the other units, and takes from each the ticket
// of the youngest instruction it must follow. Its unit's gate releases it when all of those are done: at the earliest
// four cycles after dispatch, and one after the last report of progress.
module systola_scoreboard
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_i,
    input  footprint_t       footprint_i,
    input  logic [Units-1:0] retired_i,
    input  logic             vector_issued_i,  // the vector unit has issued an instruction's last step
    output logic [Units-1:0] released_o,
    output logic [Units-1:0] array_waits_for_o,
    output logic             idle_o,
    output logic             hold_o
);
  if (WakeCycles != 3) begin : g_bad_depth
    $error("Waking takes three cycles: the count of progress, the queue's offer and the unit's first register.");
  end

  // The histories. The first are of local memory, one for each unit; the vector unit's is of its writes.
  localparam int VectorReads = Units;
  localparam int FirstDram = VectorReads + 1;  // one for each unit that moves to or from a DRAM
  localparam int DramUnits = int'(UnitDram1Write) + 1;
  localparam int ArrayBanks = FirstDram + DramUnits;
  localparam int VectorBanks = ArrayBanks + 1;
  localparam int LatestWeights = VectorBanks + 1;
  localparam int Histories = LatestWeights + 1;

  // The vector unit is ahead of the array at the accumulators as soon as it has issued, so that has its own count.
  localparam int VectorIssue = Units;

  function automatic int owner(int history);
    if (history < VectorReads) return history;
    if (history >= FirstDram && history < ArrayBanks) return history - FirstDram;
    if (history == ArrayBanks) return int'(UnitArray);
    return history == LatestWeights ? int'(UnitWeights) : int'(UnitVector);
  endfunction

  // Of a unit, or of its history of local memory.
  function automatic bit writes_local(int index);
    return index == int'(UnitDram0Read) || index == int'(UnitDram1Read) || index == int'(UnitVector);
  endfunction

  function automatic bit watches(int unit, int history);
    if (history < FirstDram) return unit != owner(history) && (writes_local(history) || writes_local(unit));
    if (history < ArrayBanks) return unit == (owner(history) ^ 1);
    return unit == (history == ArrayBanks ? int'(UnitVector) : int'(UnitArray));
  endfunction

  // How many of the histories below `limit` the unit watches.
  function automatic int watched(int unit, int limit);
    int count;
    count = 0;
    for (int history = 0; history < limit; history++) if (watches(unit, history)) count++;
    return count;
  endfunction

  ticket_t next_q[Units];
  ticket_t done_q[Units+1];
  ticket_t dispatched_q;
  logic [Units:0] progress;
  logic [Units-1:0] compared_q, push_q, holds, busy;
  logic starts_tile_q;
  wait_t found[Histories];
  wait_t found_q[Histories];

  assign progress = {vector_issued_i, retired_i};
  assign idle_o = busy == '0;
  assign hold_o = holds != '0;

  always_ff @(posedge clk_i) begin
    for (int u = 0; u < Units; u++) if (rst_i || footprint_i.unit[u]) next_q[u] <= rst_i ? 1 : next_q[u] + 1'b1;
    for (int u = 0; u <= Units; u++) if (rst_i || progress[u]) done_q[u] <= rst_i ? '0 : done_q[u] + 1'b1;
    if (footprint_i.unit != '0) dispatched_q <= dispatched_q + 1'b1;
    if (compared_q != '0) found_q <= found;
    {push_q, compared_q, starts_tile_q} <= {compared_q, footprint_i.unit, footprint_i.starts_tile};
    if (rst_i) {dispatched_q, push_q, compared_q} <= '0;
  end

  for (genvar h = 0; h < FirstDram; h++) begin : g_local
    localparam int Owner = owner(h);
    localparam bit Writes = writes_local(h);
    logic own;
    assign own = footprint_i.unit[Owner];

    systola_interval_history #(
        .Bits(LocalChunkBits),
        .Depth(history_depth(Writes || h == int'(UnitArray) ? 8 : h == int'(UnitDram1Write) ? 1 : 4))
    ) u_history (
        .clk_i,
        .rst_i,
        .first_i(footprint_i.local_first),
        .last_i(footprint_i.local_last),
        .records_i(own && (Writes ? footprint_i.writes_local : footprint_i.reads_local)),
        .ticket_i(next_q[Owner]),
        .asks_i(!own && (footprint_i.writes_local || (Writes && footprint_i.reads_local))),
        .done_i(short_ticket_t'(done_q[Owner])),
        .wait_o(found[h])
    );
  end

  for (genvar u = 0; u < DramUnits; u++) begin : g_dram
    systola_interval_history #(
        .Bits(DramChunkBits),
        .Depth(history_depth(u < int'(UnitDram1Read) ? 4 : 1))  // DRAM1 holds constants, and is rarely written
    ) u_history (
        .clk_i,
        .rst_i,
        .first_i(footprint_i.dram_first),
        .last_i(footprint_i.dram_last),
        .records_i(footprint_i.unit[u]),
        .ticket_i(next_q[u]),
        .asks_i(footprint_i.unit[u^1]),
        .done_i(short_ticket_t'(done_q[u])),
        .wait_o(found[FirstDram+u])
    );
  end

  for (genvar h = ArrayBanks; h <= VectorBanks; h++) begin : g_banks
    localparam int Owner = owner(h);

    systola_bank_history #(
        .Banks(AccumulatorBanks)
    ) u_history (
        .clk_i,
        .rst_i,
        .banks_i(footprint_i.banks),
        .records_i(footprint_i.unit[Owner]),
        .ticket_i(next_q[Owner]),
        .done_i(short_ticket_t'(done_q[h == VectorBanks ? VectorIssue : Owner])),
        .wait_o(found[h])
    );
  end

  assign found[LatestWeights] = '{valid: starts_tile_q, ticket: next_q[UnitWeights] - 1'b1};

  for (genvar u = 0; u < Units; u++) begin : g_unit
    localparam int Waits = watched(u, Histories);
    wait_t [Waits-1:0] waits;
    ticket_t [Waits-1:0] done;
    logic [Waits-1:0] blocked;

    if (queue_depth(unit_e'(u)) > 2 ** (InFlightBits - 1)) begin : g_bad_depth
      $error("So deep a queue needs more InFlightBits.");
    end

    for (genvar h = 0; h < Histories; h++) begin : g_history
      if (watches(u, h)) begin : g_watched
        localparam int Slot = watched(u, h);
        localparam int Count = h == VectorBanks ? VectorIssue : owner(h);
        assign waits[Slot] = found_q[h];
        assign done[Slot]  = done_q[Count];
      end
    end

    systola_gate #(
        .Waits(Waits),
        .Depth(queue_depth(unit_e'(u)))
    ) u_gate (
        .clk_i,
        .rst_i,
        .push_i(push_q[u]),
        .waits_i(waits),
        .epoch_i(dispatched_q[TicketBits-1-:2]),
        .done_i(done),
        .released_o(released_o[u]),
        .blocked_o(blocked),
        .hold_o(holds[u])
    );

    assign busy[u] = short_ticket_t'(next_q[u]) != short_ticket_t'(done_q[u] + 1'b1);

    if (u == int'(UnitArray)) begin : g_report
      always_comb begin
        array_waits_for_o = '0;
        for (int h = 0; h < Histories; h++) if (watches(u, h)) array_waits_for_o[owner(h)] |= blocked[watched(u, h)];
      end
    end else begin : g_silent
      logic unused_blocked;
      assign unused_blocked = ^blocked;
    end

`ifndef SYNTHESIS
    always_ff @(posedge clk_i) begin
      if (!rst_i && retired_i[u]) retires_only_what_it_has : assert (busy[u]);
      if (!rst_i) tickets_stay_distinct : assert (next_q[u] - done_q[u] < ticket_t'(2 ** InFlightBits));
    end
`endif
  end
endmodule
