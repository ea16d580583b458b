// The read channels of one AXI port: it asks for the bursts that it is dealt, and turns their beats into vectors.
// A vector is offered in the cycle after its last beat. rready follows ready_i within the cycle.
module systola_int8_read_port
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    output logic           room_o,
    input  logic           push_i,
    input  dealt_burst_t   burst_i,
    output read_request_t  axi_o,
    output logic [3:0]     cache_o,
    input  read_response_t axi_i,
    output logic           valid_o,
    input  logic           ready_i,       // only while valid_o
    output local_address_t address_o,
    output logic           ends_chunk_o,
    output vector_t        data_o
);
  localparam int Bursts = 32;

  logic address_room, margins_room, chunk_room, has_burst, has_chunk, has_vector, takes_beat, starts_burst_q;
  margins_t margins;
  chunk_t chunk;
  chunk_size_t index_q;

  assign room_o = address_room && margins_room && chunk_room;
  assign takes_beat = axi_i.rvalid && axi_o.rready;
  assign valid_o = has_vector && has_chunk;
  assign address_o = chunk.address + local_address_t'(index_q);
  assign ends_chunk_o = index_q == chunk.size;

  systola_fifo #(
      .Width(4 + $bits(axi_address_t))
  ) u_addresses (
      .clk_i,
      .rst_i,
      .room_o(address_room),
      .push_i,
      .item_i({burst_i.cache, burst_i.axi}),
      .valid_o(axi_o.arvalid),
      .ready_i(axi_i.arready),
      .item_o({cache_o, axi_o.ar})
  );

  systola_fifo #(
      .Width($bits(margins_t)),
      .Depth(Bursts)
  ) u_margins (
      .clk_i,
      .rst_i,
      .room_o(margins_room),
      .push_i,
      .item_i(burst_i.margins),
      .valid_o(has_burst),
      .ready_i(takes_beat && axi_i.rlast),
      .item_o(margins)
  );

  systola_fifo #(
      .Width($bits(chunk_t)),
      .Depth(Bursts)
  ) u_chunks (
      .clk_i,
      .rst_i,
      .room_o(chunk_room),
      .push_i(push_i && burst_i.ends_chunk),
      .item_i(burst_i.chunk),
      .valid_o(has_chunk),
      .ready_i(ready_i && ends_chunk_o),
      .item_o(chunk)
  );

  systola_gearbox #(
      .InGrains(BeatGrains),
      .OutGrains(VectorGrains),
      .GrainBits(8 * GrainBytes)
  ) u_gearbox (
      .clk_i,
      .rst_i,
      .valid_i(axi_i.rvalid),
      .ready_o(axi_o.rready),
      .data_i(axi_i.rdata),
      .head_i(starts_burst_q ? margins.head : '0),
      .tail_i(axi_i.rlast ? margins.tail : '0),
      .valid_o(has_vector),
      .ready_i,
      .data_o
  );

  always_ff @(posedge clk_i) begin
    if (takes_beat) starts_burst_q <= axi_i.rlast;
    if (ready_i) index_q <= ends_chunk_o ? '0 : index_q + 1'b1;
    if (rst_i) {starts_burst_q, index_q} <= {1'b1, ChunkBits'(0)};
  end

  logic unused_inputs;
  assign unused_inputs = ^{burst_i, axi_i.rerror, has_burst};

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && takes_beat) beat_was_asked_for : assert (has_burst);
`endif
endmodule
