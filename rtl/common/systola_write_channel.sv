// AXI's write data channel. It is told of each burst, and gives the burst's beats their strobes and their last flag.
// A beat that is taken in cycle t is offered from t + 2.
module systola_write_channel
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
#(
    // The depth and the kind of the FIFO of bursts.
    parameter int Bursts = 16,
    parameter bit Direct = 1'b0
) (
    input  logic                 clk_i,
    input  logic                 rst_i,
    output logic                 room_o,
    input  logic                 push_i,
    input  logic [7:0]           length_i,
    input  margins_t             margins_i,
    input  logic                 valid_i,
    output logic                 ready_o,
    input  logic [AxiBits-1:0]   data_i,
    output logic                 axi_valid_o,
    input  logic                 axi_ready_i,
    output logic                 axi_last_o,
    output logic [BeatBytes-1:0] axi_strobes_o,
    output logic [AxiBits-1:0]   axi_data_o
);
  logic [7:0] length, sent_q;
  margins_t margins;
  logic [BeatGrains-1:0] grains, sent_grains;
  logic has_burst, channel_room, send, last;

  assign ready_o = has_burst && channel_room;
  assign send = valid_i && ready_o;
  assign last = sent_q == length;
  assign grains = ('1 << (sent_q == '0 ? margins.head : '0)) & ('1 >> (last ? margins.tail : '0));

  systola_fifo #(
      .Width(8 + $bits(margins_t)),
      .Depth(Bursts),
      .Direct(Direct)
  ) u_bursts (
      .clk_i,
      .rst_i,
      .room_o,
      .push_i,
      .item_i({length_i, margins_i}),
      .valid_o(has_burst),
      .ready_i(send && last),
      .item_o({length, margins})
  );

  systola_fifo #(
      .Width(1 + BeatGrains + AxiBits)
  ) u_channel (
      .clk_i,
      .rst_i,
      .room_o(channel_room),
      .push_i(send),
      .item_i({last, grains, data_i}),
      .valid_o(axi_valid_o),
      .ready_i(axi_ready_i),
      .item_o({axi_last_o, sent_grains, axi_data_o})
  );

  for (genvar g = 0; g < BeatGrains; g++) begin : g_strobe
    assign axi_strobes_o[g*GrainBytes+:GrainBytes] = {GrainBytes{sent_grains[g]}};
  end

  always_ff @(posedge clk_i) begin
    if (send) sent_q <= last ? '0 : sent_q + 1'b1;
    if (rst_i) sent_q <= '0;
  end
endmodule
