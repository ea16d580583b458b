// Holds what each of a unit's instructions waits for, and releases them in order, at most one a cycle.
//
// Tickets wrap, so one that waits here while the other unit runs far ahead would seem unfinished again. Each
// instruction therefore notes its epoch, a quarter of the tickets' range counted in dispatched instructions, and hold_o
// stops the decoder two epochs ahead of the oldest.
module systola_gate
  import systola_core_pkg::*;
#(
    parameter int Waits = 1,
    parameter int Depth = 32
) (
    input  logic                clk_i,
    input  logic                rst_i,
    input  logic                push_i,
    input  wait_t [Waits-1:0]   waits_i,
    input  logic [1:0]          epoch_i,
    input  ticket_t [Waits-1:0] done_i,
    output logic                released_o,
    output logic [Waits-1:0]    blocked_o,
    output logic                hold_o
);
  wait_t [Waits-1:0] waits;
  logic [1:0] epoch;
  // The unit's queue of commands is as deep, and lets go of each instruction later.
  logic valid, unused_room;

  systola_fifo #(
      .Width(2 + Waits * $bits(wait_t)),
      .Depth(Depth)
  ) u_waits (
      .clk_i,
      .rst_i,
      .room_o(unused_room),
      .push_i,
      .item_i({epoch_i, waits_i}),
      .valid_o(valid),
      .ready_i(blocked_o == '0),
      .item_o({epoch, waits})
  );

  for (genvar w = 0; w < Waits; w++) begin : g_wait
    ticket_t lead;
    assign lead = done_i[w] - waits[w].ticket;
    assign blocked_o[w] = valid && waits[w].valid && lead >= ticket_t'(3 << (TicketBits - 2));
  end

  assign released_o = valid && blocked_o == '0;

  always_ff @(posedge clk_i) hold_o <= valid && epoch_i == epoch + 2'd2;
endmodule
