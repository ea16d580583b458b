// The rows that LoadWeights has pushed, newest at the lowest position. A tile is the N + 1 rows from some position up,
// so a partial load shares rows with the tile before it, and nothing is ever shifted.
//
// The decoder announces each tile, and the array later starts it: row k is then offered 2 + k cycles after start_i.
// Until a tile's last row has been read, the loader may not go below floor_o.
module systola_weight_ring
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           announces_i,
    input  ring_position_t tile_i,
    input  ring_write_t    write_i,
    input  vector_t        row_i,
    output ring_floor_t    floor_o,
    output logic           ready_o,
    input  logic           start_i,
    output weights_t       row_o
);
  if (WeightBits > DataBits) begin : g_bad_width
    $error("A weight must fit a lane of local memory.");
  end

  (* ram_style = "distributed" *) logic [$bits(weights_t)-1:0] rows[2**RingBits];
  weights_t new_row;
  ring_position_t next_tile, tile;
  logic [RingBits-1:0] position;
  // The array's queue is as deep, and holds a command for each tile.
  logic has_next, reading, unused_room, unused_last;

  systola_fifo #(
      .Width($bits(ring_position_t)),
      .Depth(queue_depth(UnitArray))
  ) u_tiles (
      .clk_i,
      .rst_i,
      .room_o(unused_room),
      .push_i(announces_i),
      .item_i(tile_i),
      .valid_o(has_next),
      .ready_i(start_i),
      .item_o(next_tile)
  );

  systola_sequencer #(
      .SizeBits($clog2(ArraySize + 1)),
      .TagBits($bits(ring_position_t))
  ) u_rows (
      .clk_i,
      .rst_i,
      .valid_i(start_i),
      .ready_o,
      .size_i($clog2(ArraySize + 1)'(ArraySize)),
      .tag_i(next_tile),
      .valid_o(reading),
      .ready_i(1'b1),
      .last_o(unused_last),
      .tag_o(tile)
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

  if (WeightBits == DataBits) begin : g_whole
    assign new_row = row_i;
  end else begin : g_narrowed
    always_comb for (int j = 0; j < ArraySize; j++) new_row[j] = WeightBits'(row_i[j]);
  end

  always_ff @(posedge clk_i) begin
    if (reading) row_o <= rows[position];
    if (write_i.valid) rows[write_i.position] <= new_row;
    floor_o.valid <= reading || has_next;
    floor_o.position <= (reading ? tile : next_tile) - ring_position_t'(2 ** RingBits - ArraySize - 1);
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (!rst_i && start_i) starts_a_known_tile : assert (has_next && ready_o);
`endif
endmodule
