// The intervals of one memory that a unit's unfinished instructions touch, youngest first.
//
// A cycle after it is shown an interval, wait_o names an instruction no older than any unfinished one that overlaps it.
// An interval inside the youngest entry only renews that entry's ticket. What falls off the end is taken to overlap
// everything, so the depth costs time, never correctness.
module systola_interval_history
  import systola_core_pkg::*;
#(
    parameter int Bits  = 8,
    parameter int Depth = 4
) (
    input  logic            clk_i,
    input  logic            rst_i,
    input  logic [Bits-1:0] first_i,
    input  logic [Bits-1:0] last_i,
    input  logic            records_i,  // the interval is of this unit's instruction ticket_i
    input  ticket_t         ticket_i,
    input  logic            asks_i,  // the interval is of another unit's instruction
    input  short_ticket_t   done_i,
    output wait_t           wait_o
);
  logic [Depth-1:0][Bits-1:0] first_q, last_q;
  ticket_t [Depth:0] ticket_q;
  logic [Depth:0] valid_q, live, hits_q;
  logic merges;

  assign merges = valid_q[0] && first_i >= first_q[0] && last_i <= last_q[0];

  always_comb begin
    for (int k = 0; k <= Depth; k++) live[k] = valid_q[k] && short_ticket_t'(ticket_q[k]) != done_i;
  end

  always_ff @(posedge clk_i) begin
    hits_q <= '0;
    if (asks_i) begin
      for (int k = 0; k < Depth; k++) hits_q[k] <= valid_q[k] && first_i <= last_q[k] && last_i >= first_q[k];
      hits_q[Depth] <= valid_q[Depth];
    end
    valid_q <= live;
    if (records_i) begin
      if (!merges) begin
        valid_q  <= live << 1;
        ticket_q <= ticket_q << TicketBits;
        first_q  <= (Depth * Bits)'({first_q, first_i});
        last_q   <= (Depth * Bits)'({last_q, last_i});
      end
      valid_q[0]  <= 1'b1;
      ticket_q[0] <= ticket_i;
    end
    if (rst_i) valid_q <= '0;
  end

  always_comb begin
    wait_o = '{valid: hits_q != '0, ticket: ticket_q[Depth]};
    for (int k = Depth - 1; k >= 0; k--) if (hits_q[k]) wait_o.ticket = ticket_q[k];
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i) never_asks_about_itself : assert (!(records_i && asks_i));
`endif
endmodule
