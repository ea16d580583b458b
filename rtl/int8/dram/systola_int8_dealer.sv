// Cuts moves into chunks, at every multiple of ChunkVectors in DRAM, and deals the chunks to the ports in turn. A port
// without room loses its turn. A chunk is one burst, or more where AXI demands it.
//
// It gives a burst a cycle, the first of them three cycles after it takes the move. ready_o is combinational.
module systola_int8_dealer
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  dram_settings_t [1:0] dram_i,
    input  logic                 valid_i,
    output logic                 ready_o,
    input  load_t                move_i,
    output logic                 idle_o,
    input  logic [DramPorts-1:0] port_room_i,
    input  logic                 room_i,
    output logic                 push_o,
    output dealt_burst_t         burst_o
);
  typedef logic [$bits(move_i.count)-1:0] size_t;

  typedef struct packed {
    chunk_t chunk;
    logic dram;
    logic ends_move;
  } tag_t;

  // What is left of the move.

  logic moving_q, dram_q, ends_move, advance;
  local_address_t local_q;
  logic [DramBits-1:0] address_q;
  size_t size_q;
  chunk_size_t space, size;

  assign space = ~address_q[ChunkBits-1:0];
  assign ends_move = size_q <= size_t'(space);
  assign size = ends_move ? chunk_size_t'(size_q) : space;
  assign ready_o = !moving_q || (advance && ends_move);

  always_ff @(posedge clk_i) begin
    if (ready_o) begin
      {moving_q, dram_q, size_q} <= {valid_i, move_i.dram, move_i.count};
      local_q <= local_address_t'(move_i.local_address);
      address_q <= DramBits'(move_i.address);
    end else if (advance) begin
      size_q <= size_q + ~size_t'(space);
      local_q <= local_q - ~local_address_t'(space);
      address_q <= {address_q[DramBits-1:ChunkBits] + 1'b1, ChunkBits'(0)};
    end
    if (rst_i) moving_q <= 1'b0;
  end

  // A chunk, as a range of bytes.

  localparam int SpanBits = $clog2(ChunkVectors * VectorBytes);

  logic measured_q, skid_ready;
  logic [31:0] first_q;
  logic [SpanBits-1:0] span_q;
  tag_t measured_tag_q;

  assign advance = !measured_q || skid_ready;

  always_ff @(posedge clk_i) begin
    if (advance) measured_q <= moving_q;
    if (advance && moving_q) begin
      first_q <= {dram_i[dram_q].page, 16'b0} + to_bytes(32'(address_q));
      span_q <= SpanBits'(to_bytes(32'(size)) + 32'(VectorBytes - 1));
      measured_tag_q <= '{chunk: '{address: local_q, size: size}, dram: dram_q, ends_move: ends_move};
    end
    if (rst_i) measured_q <= 1'b0;
  end

  // A port's room comes too late to steer all that lies before this.

  logic offered, splitter_ready;
  logic [31:0] first;
  logic [SpanBits-1:0] span;
  tag_t tag;

  systola_skid #(
      .Width(32 + SpanBits + $bits(tag_t))
  ) u_skid (
      .clk_i,
      .rst_i,
      .valid_i(measured_q),
      .ready_o(skid_ready),
      .item_i({first_q, span_q, measured_tag_q}),
      .valid_o(offered),
      .ready_i(splitter_ready),
      .item_o({first, span, tag})
  );

  // Its bursts.

  burst_t burst;
  tag_t tag_q;
  port_t port_q;
  logic [GrainIndexBits-1:0] head_q;
  logic burst_valid, burst_ready, mid_chunk_q;

  systola_burst_splitter u_splitter (
      .clk_i,
      .rst_i,
      .valid_i(offered),
      .ready_o(splitter_ready),
      .first_i(first),
      .last_i(first + 32'(span)),
      .ends_move_i(1'b1),
      .valid_o(burst_valid),
      .ready_i(burst_ready),
      .burst_o(burst)
  );

  assign burst_ready = room_i && port_room_i[port_q];
  assign push_o = burst_valid && burst_ready;
  assign idle_o = !moving_q && !offered && !burst_valid;
  assign burst_o = '{
          axi: '{address: burst.address, length: burst.length},
          cache: dram_i[tag_q.dram].cache,
          margins: burst.margins,
          port: port_q,
          chunk: tag_q.chunk,
          chunk_head: head_q,
          ends_chunk: burst.ends_move,
          ends_move: burst.ends_move && tag_q.ends_move
      };

  always_ff @(posedge clk_i) begin
    if (splitter_ready) begin
      tag_q  <= tag;
      head_q <= GrainIndexBits'(first % BeatBytes / GrainBytes);
    end
    if (push_o) mid_chunk_q <= !burst.ends_move;
    if (burst_valid && room_i && (push_o ? burst.ends_move : !mid_chunk_q)) begin
      port_q <= port_q == port_t'(DramPorts - 1) ? '0 : port_q + 1'b1;
    end
    if (rst_i) {port_q, mid_chunk_q} <= '0;
  end

  logic unused_fields;
  assign unused_fields = ^move_i;
endmodule
