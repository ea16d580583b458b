// While an instruction is unfinished, whoever asks about an interval that overlaps its own is told to wait for it or
// for a later one, through any merging, overflow and wrapping of tickets. The solver chooses the instruction.
module interval_history_proof
  import systola_core_pkg::*;
(
    input logic       clk_i,
    input logic       rst_i,
    input logic [2:0] first_i,
    input logic [2:0] last_i,
    input logic       dispatches_i,
    input logic       records_i,
    input logic       asks_i,
    input logic       retires_i,
    input logic       follows_i
);
  localparam int Depth = 2, MostUnfinished = 2 ** InFlightBits - 2;

  logic was_reset_q = 1'b0;
  logic following_q, must_wait_q, is_covered;
  logic [2:0] first_q, last_q;
  ticket_t next_q, done_q, followed_q;
  wait_t wait_o;

  systola_interval_history #(
      .Bits(3),
      .Depth(Depth)
  ) dut (
      .clk_i,
      .rst_i,
      .first_i,
      .last_i,
      .records_i,
      .ticket_i(next_q),
      .asks_i,
      .done_i(short_ticket_t'(done_q)),
      .wait_o
  );

  // How many instructions were dispatched after this one.
  function automatic ticket_t age(ticket_t ticket);
    return next_q - 1'b1 - ticket;
  endfunction

  always_ff @(posedge clk_i) begin
    next_q <= next_q + ticket_t'(dispatches_i);
    done_q <= done_q + ticket_t'(retires_i);
    must_wait_q <= following_q && asks_i && first_i <= last_q && last_i >= first_q;
    if (!following_q && records_i && follows_i)
      {following_q, followed_q, first_q, last_q} <= {1'b1, next_q, first_i, last_i};
    if (following_q && retires_i && done_q + 1'b1 == followed_q) {following_q, must_wait_q} <= '0;
    if (rst_i) {was_reset_q, following_q, must_wait_q, next_q, done_q} <= {3'b100, ticket_t'(1), ticket_t'(0)};
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);
    assume (first_i <= last_i && !(asks_i && dispatches_i) && (dispatches_i || !records_i));
    if (dispatches_i) assume (age(done_q) < MostUnfinished);
    if (retires_i) assume (age(done_q) != 0);

    if (was_reset_q && must_wait_q) assert (following_q && wait_o.valid && age(wait_o.ticket) <= age(followed_q));

    // What makes it inductive: an entry covers the instruction, and none before that entry is older.
    is_covered = 1'b1;
    for (int k = Depth; k >= 0; k--) begin
      if (k < Depth) is_covered |= dut.first_q[k] <= first_q && dut.last_q[k] >= last_q;
      is_covered &= dut.valid_q[k] && age(dut.ticket_q[k]) <= age(followed_q);
    end
    if (was_reset_q) assert (age(done_q) <= MostUnfinished);
    if (was_reset_q && following_q) assert (is_covered && first_q <= last_q && age(followed_q) < age(done_q));
  end
endmodule
