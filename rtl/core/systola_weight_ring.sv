// The rows that LoadWeights has pushed, newest at the lowest position. A tile is the N + 1 rows from some position up,
// so a partial load shares rows with the tile before it, and nothing is ever shifted.
//
// The decoder announces each tile, and the array later starts it: row k is then offered 2 + k cycles after start_i.
// Until a tile's last row has been read, the loader may not go below floor_o.
module systola_weight_ring
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          announces_i,
    input  ring_position_t                tile_i,
    input  logic                          write_i,
    input  logic           [RingBits-1:0] write_position_i,
    input  vector_t                       row_i,
    output logic                          has_floor_o,
    output ring_position_t                floor_o,
    output logic                          ready_o,
    input  logic                          start_i,
    output vector_t                       row_o
);
  (* ram_style = "distributed" *) logic [$bits(vector_t)-1:0] rows[2**RingBits];
  ring_position_t next_tile, tile;
  logic [RingBits-1:0] position;
  // The array's queue is as deep, and holds a command for each tile.
  logic has_next, reading, unused_room, unused_last;

  systola_fifo #(
      .Width($bits(ring_position_t)),
      .Depth(queue_depth(UnitArray))
  ) u_tiles (
      .room_o (unused_room),
      .push_i (announces_i),
      .item_i (tile_i),
      .valid_o(has_next),
      .ready_i(start_i),
      .item_o (next_tile),
      .*
  );

  systola_sequencer #(
      .SizeBits($clog2(ArraySize + 1)),
      .TagBits ($bits(ring_position_t))
  ) u_rows (
      .valid_i(start_i),
      .size_i ($clog2(ArraySize + 1)'(ArraySize)),
      .tag_i  (next_tile),
      .valid_o(reading),
      .ready_i(1'b1),
      .last_o (unused_last),
      .tag_o  (tile),
      .*
  );

  systola_stepper #(
      .Bits(RingBits)
  ) u_position (
      .clk_i,
      .load_i(ready_o),
      .address_i(next_tile[RingBits-1:0]),
      .stride_i('0),
      .step_i(1'b1),
      .address_o(position)
  );

  always_ff @(posedge clk_i) begin
    if (reading) row_o <= rows[position];
    if (write_i) rows[write_position_i] <= row_i;
    has_floor_o <= reading || has_next;
    floor_o <= (reading ? tile : next_tile) - ring_position_t'(2 ** RingBits - ArraySize - 1);
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && start_i) starts_a_known_tile : assert (has_next && ready_o);
`endif
endmodule
