// A move's chunks cover exactly its vectors, in order. A chunk's bursts begin and end at its bytes, and all go to one
// port, which has room. What lies between them is burst_splitter_proof's part. The solver chooses the move.
module dealer_proof
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input logic                 clk_i,
    input logic                 rst_i,
    input logic                 valid_i,
    input logic [11:0]          local_i,
    input logic [11:0]          address_i,
    input logic [11:0]          size_i,
    input logic [DramPorts-1:0] port_room_i,
    input logic                 room_i
);
  localparam int Page = 5;

  logic ready_o, idle_o, push_o;
  dealt_burst_t burst_o;
  load_t move;

  assign move = '{local_address: 16'(local_i), address: 32'(address_i), count: 16'(size_i), dram: 1'b1, default: '0};

  systola_int8_dealer dut (
      .clk_i,
      .rst_i,
      .dram_i({16'(Page), 4'd3, 20'b0}),
      .valid_i,
      .ready_o,
      .move_i(move),
      .idle_o,
      .port_room_i,
      .room_i,
      .push_o,
      .burst_o
  );

  // What is left of a move, beside each of the dealer's stages.
  typedef struct packed {
    logic [11:0] local_address;
    logic [11:0] address;
    logic [11:0] size;
  } rest_t;

  function automatic logic is_last(rest_t rest);
    return rest.size < ChunkVectors - rest.address % ChunkVectors;
  endfunction

  function automatic chunk_t first_chunk(rest_t rest);
    return '{address: rest.local_address, size: chunk_size_t'(is_last(rest) ? rest.size : ~rest.address)};
  endfunction

  function automatic logic [31:0] byte_address(logic [12:0] vector);
    return 32'(Page << 16) + 32'(18'(vector) * 18'(VectorBytes));
  endfunction

  function automatic logic [31:0] last_byte(rest_t rest);
    chunk_t chunk;
    chunk = first_chunk(rest);
    return byte_address(13'(rest.address) + 13'(chunk.size)) + 32'(VectorBytes - 1);
  endfunction

  logic was_reset_q = 1'b0;
  logic mid_chunk_q;
  port_t port_q;
  rest_t moving_q, measured_q, held_q, split_q;
  logic [11:0] step;
  logic [31:0] burst_first, burst_last;

  assign step = 12'(ChunkVectors - moving_q.address % ChunkVectors);
  assign burst_first = burst_o.axi.address + 32'(burst_o.margins.head) * GrainBytes;
  assign burst_last = burst_o.axi.address + (32'(burst_o.axi.length) + 1) * BeatBytes
      - 32'(burst_o.margins.tail) * GrainBytes - 1;

  always_ff @(posedge clk_i) begin
    if (dut.advance) begin
      measured_q <= moving_q;
      moving_q <= {moving_q.local_address + step, moving_q.address + step, moving_q.size - step};
    end
    if (ready_o) moving_q <= {local_i, address_i, size_i};
    if (dut.skid_ready) held_q <= measured_q;
    if (dut.splitter_ready) split_q <= dut.skid_ready ? measured_q : held_q;
    if (push_o) {mid_chunk_q, port_q} <= {!burst_o.ends_chunk, burst_o.port};
    if (rst_i) {was_reset_q, mid_chunk_q} <= 2'b10;
  end

  always_comb begin
    if (!was_reset_q) assume (rst_i);

    if (was_reset_q) begin
      if (dut.moving_q) assert (ready_o == (dut.advance && is_last(moving_q)));
      if (push_o) assert (room_i && port_room_i[burst_o.port]);
      assert (burst_o.port < DramPorts);
      if (mid_chunk_q) assert (dut.burst_valid && burst_o.port == port_q);
      if (dut.burst_valid) begin
        assert (burst_o.chunk == first_chunk(split_q) && burst_o.cache == 4'd3);
        assert (burst_o.ends_move == (burst_o.ends_chunk && is_last(split_q)));
        if (!mid_chunk_q) assert (burst_first == byte_address(13'(split_q.address)));
        if (burst_o.ends_chunk) assert (burst_last == last_byte(split_q));
        assert (burst_o.chunk_head == GrainIndexBits'(byte_address(13'(split_q.address)) % BeatBytes / GrainBytes));
      end

      // What makes these inductive.
      assert (dut.mid_chunk_q == mid_chunk_q);
      if (dut.moving_q) begin
        assert ({dut.local_q, dut.address_q} == {moving_q.local_address, moving_q.address});
        assert (dut.size_q == 16'(moving_q.size) && dut.dram_q);
      end
      if (dut.measured_q) begin
        assert (dut.measured_tag_q == {first_chunk(measured_q), 1'b1, is_last(measured_q)});
        assert (dut.first_q == byte_address(13'(measured_q.address)));
        assert (dut.first_q + 32'(dut.span_q) == last_byte(measured_q));
      end
      if (!dut.skid_ready) begin
        assert (dut.tag == {first_chunk(held_q), 1'b1, is_last(held_q)});
        assert (dut.first == byte_address(13'(held_q.address)));
        assert (dut.first + 32'(dut.span) == last_byte(held_q));
      end
      if (dut.burst_valid) begin
        assert (dut.tag_q.ends_move == is_last(split_q) && dut.u_splitter.ends_move_q);
        assert (dut.u_splitter.last_q == last_byte(split_q) && dut.u_splitter.first_q <= dut.u_splitter.last_q);
        assert (dut.u_splitter.final_q == (dut.u_splitter.first_q[31:12] == dut.u_splitter.last_q[31:12]));
      end
    end
  end
endmodule
