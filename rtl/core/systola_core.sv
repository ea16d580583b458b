// The accelerator: the control, the units that run side by side, and the two memories that they share.
// Element d of each AXI signal belongs to DRAM d. The generated top gives the ports Tensil's names.
module systola_core
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
(
    input  logic                          clk_i,
    input  logic                          rst_i,
    input  logic                          instruction_valid_i,
    output logic                          instruction_ready_o,
    input  logic [AxiBits-1:0]            instruction_data_i,
    output logic [1:0]                    arvalid_o,
    input  logic [1:0]                    arready_i,
    output logic [1:0][31:0]              araddr_o,
    output logic [1:0][7:0]               arlen_o,
    output logic [1:0][3:0]               arcache_o,
    input  logic [1:0]                    rvalid_i,
    output logic [1:0]                    rready_o,
    input  logic [1:0][AxiBits-1:0]       rdata_i,
    input  logic [1:0][1:0]               rresp_i,
    input  logic [1:0]                    rlast_i,
    output logic [1:0]                    awvalid_o,
    input  logic [1:0]                    awready_i,
    output logic [1:0][31:0]              awaddr_o,
    output logic [1:0][7:0]               awlen_o,
    output logic [1:0][3:0]               awcache_o,
    output logic [1:0]                    wvalid_o,
    input  logic [1:0]                    wready_i,
    output logic [1:0][AxiBits-1:0]       wdata_o,
    output logic [1:0][BeatBytes-1:0]     wstrb_o,
    output logic [1:0]                    wlast_o,
    input  logic [1:0]                    bvalid_i,
    input  logic [1:0][1:0]               bresp_i,
    output logic                          status_valid_o,
    input  logic                          status_ready_i,
    output logic [8*InstructionBytes-1:0] status_data_o,
    output logic                          sample_valid_o,
    input  logic                          sample_ready_i,
    output logic [63:0]                   sample_data_o,
    output logic                          sample_last_o,
    output logic [31:0]                   trace_o
);
  // The ports of local memory, in order of priority, and of the accumulators.
  localparam int ArrayReader = 0, WeightsReader = 1, VectorReader = 2, DramReader = 3, Readers = 4;
  localparam int VectorWriter = 0, FirstDramWriter = 1, Writers = 3;
  localparam int ArrayUser = 0, VectorUser = 1;
  localparam logic [1:0] SlaveError = 2'b10;

  unit_control_t [Units-1:0] controls;
  unit_status_t [Units-1:0] units;
  commands_t commands;
  dram_settings_t [1:0] dram;
  logic [1:0] read_errors, write_errors, dram_asks, dram_refused;
  logic vector_issued, array_busy, tile_ready, starts_tile;
  activity_t activity;

  local_request_t [Readers-1:0] local_reads;
  local_request_t [Writers-1:0] local_writes;
  logic [Readers-1:0] read_free;
  logic [Writers-1:0] write_free;
  vector_t read_data[Readers], write_data[Writers];

  accumulator_request_t [1:0] accumulator_reads, accumulator_writes;
  sums_t operands[2], sums[2];
  reservations_t reservations;

  ring_floor_t floor;
  ring_write_t ring_write;
  weights_t row;

  assign activity = '{
          array_busy: array_busy,
          tile_ready: tile_ready,
          array_port: '{ready: read_free[ArrayReader], valid: local_reads[ArrayReader].valid},
          dram_ports: '{ready: dram_refused == '0, valid: dram_asks != '0}
      };

  systola_control u_control (
      .clk_i,
      .rst_i,
      .instruction_valid_i,
      .instruction_ready_o,
      .instruction_data_i,
      .controls_o(controls),
      .commands_o(commands),
      .dram_o(dram),
      .units_i(units),
      .vector_issued_i(vector_issued),
      .dram_error_i(read_errors | write_errors),
      .activity_i(activity),
      .status_valid_o,
      .status_ready_i,
      .status_data_o,
      .sample_valid_o,
      .sample_ready_i,
      .sample_data_o,
      .sample_last_o,
      .trace_o
  );

  systola_local_memory #(
      .Readers(Readers),
      .Writers(Writers)
  ) u_local (
      .clk_i,
      .rst_i,
      .reads_i(local_reads),
      .read_free_o(read_free),
      .read_data_o(read_data),
      .writes_i(local_writes),
      .write_free_o(write_free),
      .write_data_i(write_data)
  );

  systola_accumulators u_accumulators (
      .clk_i,
      .rst_i,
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

    read_request_t read_request;
    read_response_t read_response;
    write_request_t write_request;
    write_response_t write_response;

    assign arvalid_o[d] = read_request.arvalid;
    assign araddr_o[d] = read_request.ar.address;
    assign arlen_o[d] = read_request.ar.length;
    assign arcache_o[d] = dram[d].cache;
    assign rready_o[d] = read_request.rready;
    assign read_response = '{
            arready: arready_i[d],
            rvalid: rvalid_i[d],
            rerror: rresp_i[d] >= SlaveError,
            rlast: rlast_i[d],
            rdata: rdata_i[d]
        };

    assign awvalid_o[d] = write_request.awvalid;
    assign awaddr_o[d] = write_request.aw.address;
    assign awlen_o[d] = write_request.aw.length;
    assign awcache_o[d] = dram[d].cache;
    assign wvalid_o[d] = write_request.wvalid;
    assign wdata_o[d] = write_request.wdata;
    assign wstrb_o[d] = write_request.wstrb;
    assign wlast_o[d] = write_request.wlast;
    assign write_response = '{
            awready: awready_i[d],
            wready: wready_i[d],
            bvalid: bvalid_i[d],
            berror: bresp_i[d] >= SlaveError
        };

    assign dram_asks[d] = dram_reads[d].valid || local_writes[Writer].valid;
    assign dram_refused[d] = (dram_reads[d].valid && !dram_read_free[d])
        || (local_writes[Writer].valid && !write_free[Writer]);

    systola_dram_reader #(
        .Unit(unit_e'(Read))
    ) u_reader (
        .clk_i,
        .rst_i,
        .control_i(controls[Read]),
        .command_i(commands.move),
        .status_o(units[Read]),
        .page_i(dram[d].page),
        .error_o(read_errors[d]),
        .write_o(local_writes[Writer]),
        .write_free_i(write_free[Writer]),
        .data_o(write_data[Writer]),
        .axi_o(read_request),
        .axi_i(read_response)
    );

    systola_dram_writer #(
        .Unit(unit_e'(Write))
    ) u_writer (
        .clk_i,
        .rst_i,
        .control_i(controls[Write]),
        .command_i(commands.move),
        .status_o(units[Write]),
        .page_i(dram[d].page),
        .error_o(write_errors[d]),
        .read_o(dram_reads[d]),
        .read_free_i(dram_read_free[d]),
        .data_i(read_data[DramReader]),
        .axi_o(write_request),
        .axi_i(write_response)
    );

`ifndef SYNTHESIS
    systola_axi_check u_check (
        .clk_i,
        .rst_i,
        .read_cache_i(dram[d].cache),
        .write_cache_i(dram[d].cache),
        .read_request_i(read_request),
        .read_response_i(read_response),
        .write_request_i(write_request),
        .write_response_i(write_response)
    );
`endif
  end

  systola_weight_loader u_loader (
      .clk_i,
      .rst_i,
      .control_i(controls[UnitWeights]),
      .command_i(commands.weights),
      .status_o(units[UnitWeights]),
      .read_o(local_reads[WeightsReader]),
      .read_free_i(read_free[WeightsReader]),
      .floor_i(floor),
      .write_o(ring_write)
  );

  systola_weight_ring u_ring (
      .clk_i,
      .rst_i,
      .announces_i(controls[UnitArray].push && commands.matmul.starts_tile),
      .tile_i(commands.weights.top),
      .write_i(ring_write),
      .row_i(read_data[WeightsReader]),
      .floor_o(floor),
      .ready_o(tile_ready),
      .start_i(starts_tile),
      .row_o(row)
  );

  systola_array_unit u_array (
      .clk_i,
      .rst_i,
      .control_i(controls[UnitArray]),
      .command_i(commands.matmul),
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
      .sums_o(sums[ArrayUser])
  );

  systola_vector_unit u_vector (
      .clk_i,
      .rst_i,
      .control_i(controls[UnitVector]),
      .command_i(commands.vector_unit),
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
      .sums_o(sums[VectorUser])
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i) fixed_pipelines_have_priority : assert (read_free[ArrayReader] && write_free[VectorWriter]);
  end
`endif
endmodule
