// A unit's commands in program order. Each is offered from the cycle after the scoreboard releases it.
module systola_queue
  import systola_core_pkg::*;
#(
    parameter int Width = 8,
    parameter int Depth = 32,
    parameter bit Direct = 1'b0  // as in systola_fifo
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  unit_control_t    control_i,
    input  logic [Width-1:0] command_i,
    input  logic             retired_i,
    output unit_status_t     status_o,
    output logic             valid_o,
    input  logic             ready_i,
    output logic [Width-1:0] command_o
);
  logic room, stored, take;
  logic [$clog2(Depth):0] released_q;

  assign take = valid_o && ready_i;
  assign status_o = '{room: room, offered: valid_o, started: take, retired: retired_i};

  systola_fifo #(
      .Width(Width),
      .Depth(Depth),
      .Slack(1),
      .Direct(Direct)
  ) u_commands (
      .clk_i,
      .rst_i,
      .room_o(room),
      .push_i(control_i.push),
      .item_i(command_i),
      .valid_o(stored),
      .ready_i(take),
      .item_o(command_o)
  );

  always_ff @(posedge clk_i) begin
    if (control_i.released != take) released_q <= take ? released_q - 1'b1 : released_q + 1'b1;
    valid_o <= !control_i.stopped && (control_i.released || (take ? released_q > 1 : released_q != '0));
    if (rst_i) {released_q, valid_o} <= '0;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && valid_o) arrives_before_its_release : assert (stored);
    if (!rst_i) releases_no_more_than_it_holds : assert (int'(released_q) <= Depth + 1);
  end

  // Only a stop takes an offer back. The FIFO checks the command.
  systola_handshake_check u_check (
      .clk_i,
      .rst_i(rst_i || control_i.stopped),
      .valid_i(valid_o),
      .ready_i,
      .item_i(1'b0)
  );
`endif
endmodule
