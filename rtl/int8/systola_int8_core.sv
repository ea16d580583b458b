// The 8-bit core: the control, the five units that run side by side, and the local memory that they share.
// Element k of each AXI signal belongs to port k, which reaches both DRAMs. double_clk_i is twice as fast as clk_i, and
// rises whenever that does.
module systola_int8_core
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_int8_control_pkg::*;
(
    input  logic                                clk_i,
    input  logic                                double_clk_i,
    input  logic                                rst_i,
    input  logic                                instruction_valid_i,
    output logic                                instruction_ready_o,
    input  logic [AxiBits-1:0]                  instruction_data_i,
    output logic [DramPorts-1:0]                arvalid_o,
    input  logic [DramPorts-1:0]                arready_i,
    output logic [DramPorts-1:0][31:0]          araddr_o,
    output logic [DramPorts-1:0][7:0]           arlen_o,
    output logic [DramPorts-1:0][3:0]           arcache_o,
    input  logic [DramPorts-1:0]                rvalid_i,
    output logic [DramPorts-1:0]                rready_o,
    input  logic [DramPorts-1:0][AxiBits-1:0]   rdata_i,
    input  logic [DramPorts-1:0][1:0]           rresp_i,
    input  logic [DramPorts-1:0]                rlast_i,
    output logic [DramPorts-1:0]                awvalid_o,
    input  logic [DramPorts-1:0]                awready_i,
    output logic [DramPorts-1:0][31:0]          awaddr_o,
    output logic [DramPorts-1:0][7:0]           awlen_o,
    output logic [DramPorts-1:0][3:0]           awcache_o,
    output logic [DramPorts-1:0]                wvalid_o,
    input  logic [DramPorts-1:0]                wready_i,
    output logic [DramPorts-1:0][AxiBits-1:0]   wdata_o,
    output logic [DramPorts-1:0][BeatBytes-1:0] wstrb_o,
    output logic [DramPorts-1:0]                wlast_o,
    input  logic [DramPorts-1:0]                bvalid_i,
    input  logic [DramPorts-1:0][1:0]           bresp_i,
    output logic                                status_valid_o,
    input  logic                                status_ready_i,
    output logic [8*InstructionBytes-1:0]       status_data_o,
    output logic                                sample_valid_o,
    input  logic                                sample_ready_i,
    output logic [63:0]                         sample_data_o,
    output logic                                sample_last_o,
    output logic [31:0]                         trace_o
);
  // The datapath's read ports come first, and so have priority over the writer's.
  localparam int DatapathReaders = 4, ArrayReader = 0, WriterReader = DatapathReaders, Readers = DatapathReaders + 1;
  localparam logic [1:0] SlaveError = 2'b10;

  logic [Units-1:0] valid, ready, retired;
  instruction_t instructions[Units];
  dram_settings_t [1:0] dram;
  logic [DramPorts-1:0] errors;
  logic failed_q, array_busy, movers_ask, movers_wait;

  local_request_t [Readers-1:0] reads;
  logic [Readers-1:0] read_granted;
  vector_t read_data[Readers], drain_data, load_data[2];
  local_request_t drain_write;
  local_request_t [1:0] load_writes;
  logic [1:0] load_granted, load_asks;

  assign load_asks = {load_writes[1].valid, load_writes[0].valid};
  assign movers_ask = load_asks != '0 || reads[WriterReader].valid;
  assign movers_wait = load_asks != load_granted || reads[WriterReader].valid != read_granted[WriterReader];

  systola_int8_control u_control (
      .clk_i,
      .rst_i,
      .instruction_valid_i,
      .instruction_ready_o,
      .instruction_data_i,
      .valid_o(valid),
      .ready_i(ready),
      .instruction_o(instructions),
      .retired_i(retired),
      .dram_o(dram),
      .dram_error_i(failed_q),
      .array_busy_i(array_busy),
      .array_port_i({1'b1, reads[ArrayReader].valid}),
      .mover_ports_i({!movers_wait, movers_ask}),
      .status_valid_o,
      .status_ready_i,
      .status_data_o,
      .sample_valid_o,
      .sample_ready_i,
      .sample_data_o,
      .sample_last_o,
      .trace_o
  );

  systola_int8_local_memory #(
      .Readers(Readers)
  ) u_local (
      .clk_i,
      .reads_i(reads),
      .read_granted_o(read_granted),
      .read_data_o(read_data),
      .drain_write_i(drain_write),
      .drain_data_i(drain_data),
      .load_writes_i(load_writes),
      .load_granted_o(load_granted),
      .load_data_i(load_data)
  );

  // The datapath.

  logic [DatapathReaders-1:0] datapath_reads;
  logic [15:0] datapath_addresses[DatapathReaders], drain_address;
  vector_t datapath_data[DatapathReaders];
  logic [1:0] unused_busy;
  logic drain_writes;

  for (genvar k = 0; k < DatapathReaders; k++) begin : g_datapath_reader
    assign reads[k] = '{valid: datapath_reads[k], address: local_address_t'(datapath_addresses[k])};
    assign datapath_data[k] = read_data[k];
  end

  assign drain_write = '{valid: drain_writes, address: local_address_t'(drain_address)};

  systola_int8_datapath u_datapath (
      .clk_i,
      .double_clk_i,
      .rst_i,
      .array_valid_i(valid[UnitArray]),
      .array_ready_o(ready[UnitArray]),
      .array_instruction_i(instructions[UnitArray]),
      .array_retired_o(retired[UnitArray]),
      .array_busy_o(array_busy),
      .window_valid_i(valid[UnitWindow]),
      .window_ready_o(ready[UnitWindow]),
      .window_instruction_i(instructions[UnitWindow]),
      .window_retired_o(retired[UnitWindow]),
      .window_busy_o(unused_busy[0]),
      .drain_valid_i(valid[UnitDrain]),
      .drain_ready_o(ready[UnitDrain]),
      .drain_instruction_i(instructions[UnitDrain]),
      .drain_retired_o(retired[UnitDrain]),
      .drain_busy_o(unused_busy[1]),
      .read_valid_o(datapath_reads),
      .read_address_o(datapath_addresses),
      .read_grant_i(read_granted[DatapathReaders-1:0]),
      .read_data_i(datapath_data),
      .write_valid_o(drain_writes),
      .write_address_o(drain_address),
      .write_data_o(drain_data)
  );

  logic unused_address_bits;
  assign unused_address_bits = ^drain_address;

  // The movers, and their ports.

  read_request_t read_requests[DramPorts];
  read_response_t read_responses[DramPorts];
  write_request_t write_requests[DramPorts];
  write_response_t write_responses[DramPorts];
  logic [3:0] read_caches[DramPorts], write_caches[DramPorts];

  systola_int8_reader u_reader (
      .clk_i,
      .rst_i,
      .dram_i(dram),
      .valid_i(valid[UnitReader]),
      .ready_o(ready[UnitReader]),
      .instruction_i(instructions[UnitReader]),
      .retired_o(retired[UnitReader]),
      .axi_o(read_requests),
      .cache_o(read_caches),
      .axi_i(read_responses),
      .writes_o(load_writes),
      .granted_i(load_granted),
      .data_o(load_data)
  );

  systola_int8_writer u_writer (
      .clk_i,
      .rst_i,
      .dram_i(dram),
      .valid_i(valid[UnitWriter]),
      .ready_o(ready[UnitWriter]),
      .instruction_i(instructions[UnitWriter]),
      .retired_o(retired[UnitWriter]),
      .axi_o(write_requests),
      .cache_o(write_caches),
      .axi_i(write_responses),
      .read_o(reads[WriterReader]),
      .granted_i(read_granted[WriterReader]),
      .data_i(read_data[WriterReader])
  );

  for (genvar k = 0; k < DramPorts; k++) begin : g_port
    assign {arvalid_o[k], rready_o[k], araddr_o[k], arlen_o[k]} = read_requests[k];
    assign {awvalid_o[k], wvalid_o[k], wlast_o[k], awaddr_o[k], awlen_o[k], wstrb_o[k], wdata_o[k]} = write_requests[k];
    assign {arcache_o[k], awcache_o[k]} = {read_caches[k], write_caches[k]};
    assign read_responses[k] = {arready_i[k], rvalid_i[k], rresp_i[k] >= SlaveError, rlast_i[k], rdata_i[k]};
    assign write_responses[k] = {awready_i[k], wready_i[k], bvalid_i[k], bresp_i[k] >= SlaveError};
    assign errors[k] = (rvalid_i[k] && read_responses[k].rerror) || (bvalid_i[k] && write_responses[k].berror);

`ifndef SYNTHESIS
    systola_axi_check u_check (
        .clk_i,
        .rst_i,
        .read_cache_i(read_caches[k]),
        .write_cache_i(write_caches[k]),
        .read_request_i(read_requests[k]),
        .read_response_i(read_responses[k]),
        .write_request_i(write_requests[k]),
        .write_response_i(write_responses[k])
    );
`endif
  end

  always_ff @(posedge clk_i) failed_q <= !rst_i && (failed_q || errors != '0);
endmodule
