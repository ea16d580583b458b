// The write channels of one AXI port: it announces the bursts that it is dealt, and turns vectors into their beats.
//
// It takes no more bursts than it has room for whole chunks. So the writer never waits for one port with another's data
// behind it, which could deadlock where two ports meet. A vector's first beat is offered four cycles after it comes.
module systola_int8_write_port
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_i,
    output logic            room_o,
    input  logic            push_i,
    input  dealt_burst_t    burst_i,
    input  logic            arrives_i,
    input  margins_t        margins_i,
    input  vector_t         data_i,
    output write_request_t  axi_o,
    output logic [3:0]      cache_o,
    input  write_response_t axi_i
);
  localparam int Vectors = larger(32, 4 * ChunkVectors);

  logic address_room, burst_room, unused_room, vector_valid, vector_ready, beat_valid, beat_ready;
  margins_t margins;
  vector_t vector;
  logic [AxiBits-1:0] beat;

  assign room_o = address_room && burst_room;

  systola_fifo #(
      .Width(4 + $bits(axi_address_t))
  ) u_addresses (
      .clk_i,
      .rst_i,
      .room_o(address_room),
      .push_i,
      .item_i({burst_i.cache, burst_i.axi}),
      .valid_o(axi_o.awvalid),
      .ready_i(axi_i.awready),
      .item_o({cache_o, axi_o.aw})
  );

  systola_fifo #(
      .Width($bits(margins_t) + $bits(vector_t)),
      .Depth(Vectors),
      .Direct(1'b1)
  ) u_vectors (
      .clk_i,
      .rst_i,
      .room_o(unused_room),
      .push_i(arrives_i),
      .item_i({margins_i, data_i}),
      .valid_o(vector_valid),
      .ready_i(vector_ready),
      .item_o({margins, vector})
  );

  systola_gearbox #(
      .InGrains(VectorGrains),
      .OutGrains(BeatGrains),
      .GrainBits(8 * GrainBytes),
      .Pads(1'b1)
  ) u_gearbox (
      .clk_i,
      .rst_i,
      .valid_i(vector_valid),
      .ready_o(vector_ready),
      .data_i(vector),
      .head_i(margins.head),
      .tail_i(margins.tail),
      .valid_o(beat_valid),
      .ready_i(beat_ready),
      .data_o(beat)
  );

  systola_write_channel #(
      .Bursts(Vectors / ChunkVectors),
      .Direct(1'b1)
  ) u_channel (
      .clk_i,
      .rst_i,
      .room_o(burst_room),
      .push_i,
      .length_i(burst_i.axi.length),
      .margins_i(burst_i.margins),
      .valid_i(beat_valid),
      .ready_o(beat_ready),
      .data_i(beat),
      .axi_valid_o(axi_o.wvalid),
      .axi_ready_i(axi_i.wready),
      .axi_last_o(axi_o.wlast),
      .axi_strobes_o(axi_o.wstrb),
      .axi_data_o(axi_o.wdata)
  );

  logic unused_inputs;
  assign unused_inputs = ^{burst_i, axi_i};
endmodule
