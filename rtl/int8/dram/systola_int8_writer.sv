// Store. It reads each chunk from local memory, a vector a cycle, for the port that the chunk was dealt to.
// An instruction retires two cycles after the last of its bursts is answered. ready_o is combinational.
module systola_int8_writer
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_i,
    input  dram_settings_t [1:0] dram_i,
    input  logic                 valid_i,
    output logic                 ready_o,
    input  instruction_t         instruction_i,
    output logic                 retired_o,
    output write_request_t       axi_o[DramPorts],
    output logic [3:0]           cache_o[DramPorts],
    input  write_response_t      axi_i[DramPorts],
    output local_request_t       read_o,
    input  logic                 granted_i,
    input  vector_t              data_i
);
  typedef struct packed {
    chunk_t chunk;
    port_t port;
    margins_t margins;
  } walk_t;

  dealt_burst_t burst;
  logic push, walks_room, order_room, unused_idle;
  logic [DramPorts-1:0] port_room, answered_q;

  systola_int8_dealer u_dealer (
      .clk_i,
      .rst_i,
      .dram_i,
      .valid_i,
      .ready_o,
      .move_i(instruction_i),
      .idle_o(unused_idle),
      .port_room_i(port_room),
      .room_i(walks_room && order_room),
      .push_o(push),
      .burst_o(burst)
  );

  // The walk through local memory. A chunk's head goes with its first vector, and its tail with its last.

  walk_t next, walk_q;
  logic has_next, walking_q, is_last, takes_next;
  logic [LocalReadCycles-1:0] reading_q;
  port_t arriving_port;
  margins_t arriving_margins;

  systola_fifo #(
      .Width($bits(walk_t)),
      .Depth(32),
      .Direct(1'b1)
  ) u_walks (
      .clk_i,
      .rst_i,
      .room_o(walks_room),
      .push_i(push && burst.ends_chunk),
      .item_i({burst.chunk, burst.port, burst.chunk_head, burst.margins.tail}),
      .valid_o(has_next),
      .ready_i(takes_next),
      .item_o(next)
  );

  assign is_last = walk_q.chunk.size == '0;
  assign takes_next = !walking_q || (granted_i && is_last);
  assign read_o = '{valid: walking_q, address: walk_q.chunk.address};

  always_ff @(posedge clk_i) begin
    if (takes_next) begin
      {walking_q, walk_q} <= {has_next, next};
    end else if (granted_i) begin
      walk_q.chunk <= '{address: walk_q.chunk.address + 1'b1, size: walk_q.chunk.size - 1'b1};
      walk_q.margins.head <= '0;
    end
    reading_q <= {reading_q[LocalReadCycles-2:0], granted_i};
    if (rst_i) {walking_q, reading_q} <= '0;
  end

  systola_delay #(
      .Width($bits(port_t) + $bits(margins_t)),
      .Cycles(LocalReadCycles)
  ) u_arrival (
      .clk_i,
      .data_i({walk_q.port, walk_q.margins.head, is_last ? walk_q.margins.tail : GrainIndexBits'(0)}),
      .data_o({arriving_port, arriving_margins})
  );

  for (genvar k = 0; k < DramPorts; k++) begin : g_port
    systola_int8_write_port u_port (
        .clk_i,
        .rst_i,
        .room_o(port_room[k]),
        .push_i(push && burst.port == port_t'(k)),
        .burst_i(burst),
        .arrives_i(reading_q[LocalReadCycles-1] && arriving_port == port_t'(k)),
        .margins_i(arriving_margins),
        .data_i,
        .axi_o(axi_o[k]),
        .cache_o(cache_o[k]),
        .axi_i(axi_i[k])
    );

    always_ff @(posedge clk_i) answered_q[k] <= axi_i[k].bvalid && !rst_i;
  end

  // Responses.

  logic answered, ends_move, unused_occupancy;

  systola_int8_reorder #(
      .Lanes(DramPorts),
      .Depth(BurstsInFlight)
  ) u_order (
      .clk_i,
      .rst_i,
      .room_o(order_room),
      .push_i(push),
      .lane_i(burst.port),
      .tag_i(burst.ends_move),
      .done_i(answered_q),
      .holds_items_o(unused_occupancy),
      .valid_o(answered),
      .tag_o(ends_move)
  );

  always_ff @(posedge clk_i) retired_o <= answered && ends_move && !rst_i;
endmodule
