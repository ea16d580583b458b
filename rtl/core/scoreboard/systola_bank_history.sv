// For each accumulator bank, the last instruction of one unit to touch it. A cycle after it is shown a set of banks,
// wait_o names the youngest unfinished instruction that touches any of them.
module systola_bank_history
  import systola_core_pkg::*;
#(
    parameter int Banks = 4
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic [Banks-1:0] banks_i,
    input  logic             records_i,  // the banks are of this unit's instruction ticket_i
    input  ticket_t          ticket_i,
    input  short_ticket_t    done_i,
    output wait_t            wait_o
);
  ticket_t [Banks-1:0] ticket_q;
  logic [Banks-1:0] valid_q, hits_q;
  logic [Banks-1:0][Banks-1:0] younger_q;  // for each bank, those touched since

  always_ff @(posedge clk_i) begin
    for (int b = 0; b < Banks; b++) begin
      hits_q[b] <= banks_i[b] && valid_q[b] && (younger_q[b] & banks_i) == '0;
      if (short_ticket_t'(ticket_q[b]) == done_i) valid_q[b] <= 1'b0;
      if (records_i) younger_q[b] <= banks_i[b] ? '0 : younger_q[b] | banks_i;
      if (records_i && banks_i[b]) {valid_q[b], ticket_q[b]} <= {1'b1, ticket_i};
    end
    if (rst_i) valid_q <= '0;
  end

  // Several hits are of one instruction.
  always_comb begin
    wait_o = '{valid: hits_q != '0, ticket: '0};
    for (int b = 0; b < Banks; b++) if (hits_q[b]) wait_o.ticket |= ticket_q[b];
  end
endmodule
