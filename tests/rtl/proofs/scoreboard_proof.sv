// The whole scoreboard never releases an instruction while an earlier one of another unit that it conflicts with is
// unfinished. The solver chooses the program, the two instructions and the units' pace, for a bounded number of cycles.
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
endmodule
