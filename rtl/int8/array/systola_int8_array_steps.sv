// Turns a MatMul into steps, one for each item. The next MatMul starts as the last step leaves, so no cycle is lost.
module systola_int8_array_steps
  import systola_config_pkg::*;
  import systola_int8_datapath_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  logic           offered_i,
    input  matmul_t        matmul_i,
    input  logic           has_tile_i,  // of its own
    output logic           starts_o,
    input  logic           room_i,
    output logic           valid_o,
    input  logic           ready_i,
    output array_step_t    step_o,
    output logic           reads_o,
    output local_address_t address_o
);
  /* verilator lint_off UNUSEDSIGNAL */  // Only some of the fields are read.
  matmul_t matmul_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic running_q, swaps_q, moves, ends_row;
  logic [$bits(matmul_q.count)-1:0] items_left_q;
  logic [$bits(matmul_q.rows)-1:0] rows_left_q;
  logic [6:0] tile_lanes_q;
  sum_address_t accumulator;

  assign valid_o = running_q && (room_i || !matmul_q.finishes);
  assign reads_o = !matmul_q.reads_zeros;
  assign moves = valid_o && ready_i;
  assign ends_row = items_left_q == '0;
  assign starts_o = offered_i && (!running_q || (moves && step_o.is_last));

  assign step_o = '{
          swaps: swaps_q,
          is_last: ends_row && rows_left_q == '0,
          is_high: matmul_q.is_high,
          lanes: matmul_q.reads_zeros ? '0 : tile_lanes_q,
          zero_point: matmul_q.zero_point,
          visit: '{
              valid: 1'b1,
              finishes: matmul_q.finishes,
              clears: matmul_q.reads_zeros,
              is_maximum: 1'b0,
              address: accumulator
          }
      };

  always_ff @(posedge clk_i) begin
    if (moves) begin
      running_q <= !step_o.is_last;
      swaps_q <= 1'b0;
      items_left_q <= ends_row ? matmul_q.count : items_left_q - 1'b1;
      if (ends_row) rows_left_q <= rows_left_q - 1'b1;
    end
    if (starts_o) begin
      running_q <= 1'b1;
      matmul_q <= matmul_i;
      swaps_q <= has_tile_i;
      items_left_q <= matmul_i.count;
      rows_left_q <= matmul_i.rows;
      if (has_tile_i) tile_lanes_q <= 7'(matmul_i.lanes) + 1'b1;
    end
    if (rst_i) {running_q, tile_lanes_q} <= '0;
  end

  systola_int8_walk #(
      .Bits($bits(local_address_t))
  ) u_source (
      .clk_i,
      .starts_i(starts_o),
      .first_i(matmul_i.source),
      .step_i(local_address_t'(matmul_i.source_step)),
      .row_step_i(local_address_t'(matmul_i.source_row_step)),
      .next_item_i(moves),
      .next_row_i(moves && ends_row),
      .address_o
  );

  systola_int8_walk #(
      .Bits($bits(sum_address_t))
  ) u_accumulator (
      .clk_i,
      .starts_i(starts_o),
      .first_i(sum_address_t'(matmul_i.accumulator)),
      .step_i(sum_address_t'(matmul_i.accumulator_step)),
      .row_step_i(sum_address_t'(matmul_i.accumulator_row_step)),
      .next_item_i(moves),
      .next_row_i(moves && ends_row),
      .address_o(accumulator)
  );
endmodule
