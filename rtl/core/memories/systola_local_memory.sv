// Local memory, in banks with one read and one write port each. Lower-numbered readers and writers have priority.
//
// A request that meets `free` is granted. Its data follows LocalReadCycles later, and is zero after no request. A write
// is seen by reads granted from the next cycle on.
module systola_local_memory
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
#(
    parameter int Readers = 4,
    parameter int Writers = 3
) (
    input  logic                         clk_i,
    input  logic                         rst_i,  // only for the assertions
    input  local_request_t [Readers-1:0] reads_i,
    output logic [Readers-1:0]           read_free_o,
    output vector_t                      read_data_o[Readers],
    input  local_request_t [Writers-1:0] writes_i,
    output logic [Writers-1:0]           write_free_o,
    input  vector_t                      write_data_i[Writers]
);
  if (LocalReadCycles != 4) begin : g_bad_depth
    $error("A local read takes four cycles: the arbiter's, the RAM's, the bank's register and the reader's.");
  end

  local_request_t bank_reads[LocalBanks], bank_writes[LocalBanks];
  logic [index_bits(Readers)-1:0] unused_readers[LocalBanks];
  logic [index_bits(Writers)-1:0] bank_writers[LocalBanks];
  vector_t write_data_q[Writers];
  vector_t bank_data_q[LocalBanks];

  systola_bank_arbiter #(
      .Requesters(Readers)
  ) u_read_arbiter (
      .clk_i,
      .rst_i,
      .requests_i(reads_i),
      .free_o(read_free_o),
      .bank_o(bank_reads),
      .winner_o(unused_readers)
  );

  systola_bank_arbiter #(
      .Requesters(Writers)
  ) u_write_arbiter (
      .clk_i,
      .rst_i,
      .requests_i(writes_i),
      .free_o(write_free_o),
      .bank_o(bank_writes),
      .winner_o(bank_writers)
  );

  for (genvar w = 0; w < Writers; w++) begin : g_writer
    always_ff @(posedge clk_i) if (writes_i[w].valid) write_data_q[w] <= write_data_i[w];
  end

  for (genvar b = 0; b < LocalBanks; b++) begin : g_bank
    localparam int Depth = smaller(LocalBankDepth, LocalDepth - b * LocalBankDepth);
    localparam int Bits = index_bits(Depth);
    vector_t data;
    logic read_q;

    systola_ram #(
        .Width($bits(vector_t)),
        .Depth(Depth),
        .Ultra(UltraRam)
    ) u_ram (
        .clk_i,
        .write_i(bank_writes[b].valid),
        .write_address_i(bank_writes[b].address[Bits-1:0]),
        .data_i(write_data_q[bank_writers[b]]),
        .read_i(bank_reads[b].valid),
        .read_address_i(bank_reads[b].address[Bits-1:0]),
        .data_o(data)
    );

    always_ff @(posedge clk_i) begin
      if (read_q) bank_data_q[b] <= data;
      read_q <= bank_reads[b].valid;
    end
  end

  for (genvar r = 0; r < Readers; r++) begin : g_reader
    logic valid;
    local_bank_t bank;

    systola_delay #(
        .Width(1 + $bits(local_bank_t)),
        .Cycles(LocalReadCycles - 1)
    ) u_source (
        .clk_i,
        .data_i({reads_i[r].valid, local_bank(reads_i[r].address)}),
        .data_o({valid, bank})
    );

    always_ff @(posedge clk_i) read_data_o[r] <= valid ? bank_data_q[bank] : '0;
  end
endmodule
