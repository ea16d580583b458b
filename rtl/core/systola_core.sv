// The accelerator: the control, seven units that run side by side, and the two memories that they share.
// Element d of each AXI signal belongs to DRAM d. The generated top gives the ports Tensil's names.
module systola_core
  import systola_config_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          instruction_valid_i,
    output logic                          instruction_ready_o,
    input  logic [           AxiBits-1:0] instruction_data_i,
    output logic [                   1:0] arvalid_o,
    input  logic [                   1:0] arready_i,
    output logic [             1:0][31:0] araddr_o,
    output logic [              1:0][7:0] arlen_o,
    output logic [              1:0][3:0] arcache_o,
    input  logic [                   1:0] rvalid_i,
    output logic [                   1:0] rready_o,
    input  logic [      1:0][AxiBits-1:0] rdata_i,
    input  logic [              1:0][1:0] rresp_i,
    input  logic [                   1:0] rlast_i,
    output logic [                   1:0] awvalid_o,
    input  logic [                   1:0] awready_i,
    output logic [             1:0][31:0] awaddr_o,
    output logic [              1:0][7:0] awlen_o,
    output logic [              1:0][3:0] awcache_o,
    output logic [                   1:0] wvalid_o,
    input  logic [                   1:0] wready_i,
    output logic [      1:0][AxiBits-1:0] wdata_o,
    output logic [    1:0][BeatBytes-1:0] wstrb_o,
    output logic [                   1:0] wlast_o,
    input  logic [                   1:0] bvalid_i,
    input  logic [              1:0][1:0] bresp_i,
    output logic                          status_valid_o,
    input  logic                          status_ready_i,
    output logic [8*InstructionBytes-1:0] status_data_o,
    output logic                          sample_valid_o,
    input  logic                          sample_ready_i,
    output logic [                  63:0] sample_data_o,
    output logic                          sample_last_o,
    output logic [                  31:0] trace_o
);
  // The ports of local memory, in order of priority, and of the accumulators.
  localparam int ArrayReader = 0, WeightsReader = 1, VectorReader = 2, DramReader = 3, Readers = 4;
  localparam int VectorWriter = 0, FirstDramWriter = 1, Writers = 3;
  localparam int ArrayUser = 0, VectorUser = 1;
  localparam logic [1:0] SlaveError = 2'b10;

  unit_control_t [Units-1:0] controls;
  unit_status_t [Units-1:0] units;
  move_command_t move;
  weights_command_t weights;
  matmul_command_t matmul;
  vector_command_t vector;
  dram_settings_t [1:0] dram;
  logic [1:0] read_errors, write_errors, dram_asks, dram_refused;
  logic vector_issued, array_busy, tile_ready, starts_tile, has_floor, ring_write;

  local_request_t [Readers-1:0] local_reads;
  local_request_t [Writers-1:0] local_writes;
  logic [Readers-1:0] read_free;
  logic [Writers-1:0] write_free;
  vector_t read_data[Readers], write_data[Writers];

  accumulator_request_t [1:0] accumulator_reads, accumulator_writes;
  sums_t operands[2], sums[2];
  reservations_t reservations;

  ring_position_t floor;
  logic [RingBits-1:0] ring_position;
  vector_t row;

  systola_control u_control (
      .controls_o(controls),
      .move_o(move),
      .weights_o(weights),
      .matmul_o(matmul),
      .vector_o(vector),
      .dram_o(dram),
      .units_i(units),
      .vector_issued_i(vector_issued),
      .dram_error_i(read_errors | write_errors),
      .array_busy_i(array_busy),
      .tile_ready_i(tile_ready),
      .array_port_i({read_free[ArrayReader], local_reads[ArrayReader].valid}),
      .dram_port_i({dram_refused == '0, dram_asks != '0}),
      .*
  );

  systola_local_memory #(
      .Readers(Readers),
      .Writers(Writers)
  ) u_local (
      .clk_i,
      .reads_i(local_reads),
      .read_free_o(read_free),
      .read_data_o(read_data),
      .writes_i(local_writes),
      .write_free_o(write_free),
      .write_data_i(write_data)
  );

  systola_accumulators u_accumulators (
      .clk_i,
      .reads_i(accumulator_reads),
      .read_data_o(operands),
      .writes_i(accumulator_writes),
      .write_data_i(sums)
  );

  // DRAM1 is rarely written, so its writer makes do with the cycles that DRAM0's leaves on one port.
  local_request_t [1:0] dram_reads;
  logic [1:0] dram_read_free;
  assign local_reads[DramReader] = dram_reads[0].valid ? dram_reads[0] : dram_reads[1];
  assign dram_read_free = {read_free[DramReader] && !dram_reads[0].valid, read_free[DramReader]};

  for (genvar d = 0; d < 2; d++) begin : g_dram
    localparam int Read = int'(UnitDram0Read) + 2 * d, Write = int'(UnitDram0Write) + 2 * d;
    localparam int Writer = FirstDramWriter + d;

    assign arcache_o[d] = dram[d].cache;
    assign awcache_o[d] = dram[d].cache;
    assign dram_asks[d] = dram_reads[d].valid || local_writes[Writer].valid;
    assign dram_refused[d] = (dram_reads[d].valid && !dram_read_free[d])
        || (local_writes[Writer].valid && !write_free[Writer]);

    systola_dram_reader u_reader (
        .clk_i,
        .rst_i,
        .control_i(controls[Read]),
        .command_i(move),
        .status_o(units[Read]),
        .page_i(dram[d].page),
        .error_o(read_errors[d]),
        .write_o(local_writes[Writer]),
        .write_free_i(write_free[Writer]),
        .data_o(write_data[Writer]),
        .arvalid_o(arvalid_o[d]),
        .arready_i(arready_i[d]),
        .araddr_o(araddr_o[d]),
        .arlen_o(arlen_o[d]),
        .rvalid_i(rvalid_i[d]),
        .rready_o(rready_o[d]),
        .rdata_i(rdata_i[d]),
        .rerror_i(rresp_i[d] >= SlaveError),
        .rlast_i(rlast_i[d])
    );

    systola_dram_writer u_writer (
        .clk_i,
        .rst_i,
        .control_i(controls[Write]),
        .command_i(move),
        .status_o(units[Write]),
        .page_i(dram[d].page),
        .error_o(write_errors[d]),
        .read_o(dram_reads[d]),
        .read_free_i(dram_read_free[d]),
        .data_i(read_data[DramReader]),
        .awvalid_o(awvalid_o[d]),
        .awready_i(awready_i[d]),
        .awaddr_o(awaddr_o[d]),
        .awlen_o(awlen_o[d]),
        .wvalid_o(wvalid_o[d]),
        .wready_i(wready_i[d]),
        .wdata_o(wdata_o[d]),
        .wstrb_o(wstrb_o[d]),
        .wlast_o(wlast_o[d]),
        .bvalid_i(bvalid_i[d]),
        .berror_i(bresp_i[d] >= SlaveError)
    );
  end

  systola_weight_loader u_loader (
      .control_i(controls[UnitWeights]),
      .command_i(weights),
      .status_o(units[UnitWeights]),
      .read_o(local_reads[WeightsReader]),
      .read_free_i(read_free[WeightsReader]),
      .has_floor_i(has_floor),
      .floor_i(floor),
      .write_o(ring_write),
      .write_position_o(ring_position),
      .*
  );

  systola_weight_ring u_ring (
      .announces_i(controls[UnitArray].push && matmul.starts_tile),
      .tile_i(weights.top),
      .write_i(ring_write),
      .write_position_i(ring_position),
      .row_i(read_data[WeightsReader]),
      .has_floor_o(has_floor),
      .floor_o(floor),
      .ready_o(tile_ready),
      .start_i(starts_tile),
      .row_o(row),
      .*
  );

  systola_array_unit u_array (
      .control_i(controls[UnitArray]),
      .command_i(matmul),
      .status_o(units[UnitArray]),
      .busy_o(array_busy),
      .tile_ready_i(tile_ready),
      .starts_tile_o(starts_tile),
      .row_i(row),
      .local_read_o(local_reads[ArrayReader]),
      .local_data_i(read_data[ArrayReader]),
      .reservations_o(reservations),
      .read_o(accumulator_reads[ArrayUser]),
      .operand_i(operands[ArrayUser]),
      .write_o(accumulator_writes[ArrayUser]),
      .sums_o(sums[ArrayUser]),
      .*
  );

  systola_vector_unit u_vector (
      .control_i(controls[UnitVector]),
      .command_i(vector),
      .status_o(units[UnitVector]),
      .issued_o(vector_issued),
      .local_read_o(local_reads[VectorReader]),
      .local_free_i(read_free[VectorReader]),
      .local_data_i(read_data[VectorReader]),
      .local_write_o(local_writes[VectorWriter]),
      .local_data_o(write_data[VectorWriter]),
      .reservations_i(reservations),
      .read_o(accumulator_reads[VectorUser]),
      .operand_i(operands[VectorUser]),
      .write_o(accumulator_writes[VectorUser]),
      .sums_o(sums[VectorUser]),
      .*
  );

`ifndef SYNTHESIS
  function automatic logic share_a_bank(accumulator_request_t [1:0] requests);
    return requests[0].valid && requests[1].valid
        && accumulator_bank(requests[0].address) == accumulator_bank(requests[1].address);
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      reservations_hold : assert (!share_a_bank(accumulator_reads) && !share_a_bank(accumulator_writes));
      fixed_pipelines_have_priority : assert (read_free[ArrayReader] && write_free[VectorWriter]);
    end
  end
`endif
endmodule
