// The units' queues, and the counters that carry out the waits.
//
// Each unit counts the instructions that it has been given and those that it has finished. An instruction's ticket is
// the named unit's first count less `pending`, and its wait holds once the second count has reached the ticket.
// The counts wrap, so no ticket may fall half of their range behind. Therefore, if a quarter of that many instructions
// come without the queues ever being empty, the next one waits until they are. ready_o is combinational.
module systola_int8_waits
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
#(
    parameter int Depth = QueueDepth,
    parameter int InFlight = InstructionsInFlight,
    parameter int TicketBits = 2 + $clog2(TicketPeriod)
) (
    input  logic                      clk_i,
    input  logic                      rst_i,
    input  logic                      valid_i,
    output logic                      ready_o,
    input  logic [Units-1:0]          unit_i,                // one-hot
    input  instruction_t              instruction_i,
    input  logic                      stopped_i,
    output logic                      idle_o,
    output logic [Units-1:0]          valid_o,
    input  logic [Units-1:0]          ready_i,
    output instruction_t              instruction_o[Units],
    input  logic [Units-1:0]          retired_i,
    output queue_status_t [Units-1:0] status_o
);
  typedef logic [TicketBits-1:0] ticket_t;

  ticket_t given[Units], finished[Units], ticket;
  logic [TicketBits-2:0] since_empty_q;
  logic [Units-1:0] room, holds_items, in_flight;
  logic take, taken_q, is_empty;

  assign ready_o = (unit_i & ~room) == '0 && !since_empty_q[TicketBits-2];
  assign take = valid_i && ready_o;
  assign ticket = given[instruction_i.wait_unit-1'b1] - ticket_t'(instruction_i.pending);
  assign is_empty = holds_items == '0 && !taken_q;
  assign idle_o = is_empty && in_flight == '0;

  always_ff @(posedge clk_i) begin
    taken_q <= take;
    if (is_empty) since_empty_q <= $bits(since_empty_q)'(take);
    else if (take) since_empty_q <= since_empty_q + 1'b1;
    if (rst_i) {taken_q, since_empty_q} <= '0;
  end

  for (genvar u = 0; u < Units; u++) begin : g_unit
    ticket_t given_q, finished_q;

    assign given[u] = given_q;
    assign finished[u] = finished_q;
    assign in_flight[u] = status_o[u].in_flight;

    always_ff @(posedge clk_i) begin
      if (take && unit_i[u]) given_q <= given_q + 1'b1;
      if (status_o[u].retired) finished_q <= finished_q + 1'b1;
      if (rst_i) {given_q, finished_q} <= '0;
    end

    systola_int8_queue #(
        .Depth(Depth),
        .InFlight(InFlight),
        .TicketBits(TicketBits)
    ) u_queue (
        .clk_i,
        .rst_i,
        .room_o(room[u]),
        .push_i(take && unit_i[u]),
        .instruction_i,
        .ticket_i(ticket),
        .finished_i(finished),
        .stopped_i,
        .holds_items_o(holds_items[u]),
        .valid_o(valid_o[u]),
        .ready_i(ready_i[u]),
        .instruction_o(instruction_o[u]),
        .retired_i(retired_i[u]),
        .status_o(status_o[u])
    );
  end
endmodule
