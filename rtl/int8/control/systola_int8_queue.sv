// One unit's instructions, in program order. Each is offered once its wait holds: two cycles after the retirement that
// it waited for, and three after its push, at the earliest. A NoOp is never offered. It takes a cycle, holds back
// nothing once its wait is over, and retires after all that came before it.
module systola_int8_queue
  import systola_config_pkg::*;
  import systola_int8_control_pkg::*;
#(
    parameter int Depth = 32,
    parameter int InFlight = 64,
    parameter int TicketBits = 18
) (
    input  logic                  clk_i,
    input  logic                  rst_i,
    output logic                  room_o,
    input  logic                  push_i,
    input  instruction_t          instruction_i,
    input  logic [TicketBits-1:0] ticket_i,           // the count that the named unit must have finished
    input  logic [TicketBits-1:0] finished_i[Units],
    input  logic                  stopped_i,
    output logic                  holds_items_o,
    output logic                  valid_o,
    input  logic                  ready_i,
    output instruction_t          instruction_o,
    input  logic                  retired_i,
    output queue_status_t         status_o
);
  instruction_t head;
  logic [TicketBits-1:0] ticket, lead;
  logic [$bits(unit_e)-1:0] named;
  logic blocked, flight_room, passes, is_noop, noop_q, in_flight, retired, unused_tag;

  systola_fifo #(
      .Width(TicketBits + $bits(instruction_t)),
      .Depth(Depth)
  ) u_instructions (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .item_i({ticket_i, instruction_i}),
      .valid_o(holds_items_o),
      .ready_i(passes),
      .item_o({ticket, head})
  );

  assign named = head.wait_unit - 1'b1;
  assign lead = finished_i[named] - ticket;
  assign blocked = head.wait_unit != '0 && lead[TicketBits-1];
  assign is_noop = head.opcode == OpNoOp;
  assign passes = holds_items_o && !blocked && flight_room && !stopped_i && (!valid_o || ready_i);

  always_ff @(posedge clk_i) begin
    if (!valid_o || ready_i) {valid_o, instruction_o} <= {passes && !is_noop, head};
    noop_q <= passes && is_noop;
    if (rst_i) {valid_o, noop_q} <= '0;
  end

  systola_int8_reorder #(
      .Depth(InFlight)
  ) u_in_flight (
      .clk_i,
      .rst_i,
      .room_o(flight_room),
      .push_i(passes),
      .lane_i(is_noop),
      .tag_i(1'b0),
      .done_i({noop_q, retired_i}),
      .holds_items_o(in_flight),
      .valid_o(retired),
      .tag_o(unused_tag)
  );

  assign status_o = '{
          offered: valid_o,
          started: noop_q || (valid_o && ready_i),
          retired: retired,
          in_flight: in_flight,
          blocked: holds_items_o && blocked,
          blocker: unit_e'(named)
      };

`ifndef SYNTHESIS
  systola_handshake_check #(
      .Width($bits(instruction_t))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(valid_o),
      .ready_i,
      .item_i(instruction_o)
  );
`endif
endmodule
