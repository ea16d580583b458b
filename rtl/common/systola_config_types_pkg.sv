// What both cores derive from systola_config_pkg: the bus, and the registers of Configure.
// Packages compile in the order of their names, which puts this one second.
package systola_config_types_pkg;
  import systola_config_pkg::*;

  function automatic int larger(int a, int b);
    return a > b ? a : b;
  endfunction

  function automatic int smaller(int a, int b);
    return a < b ? a : b;
  endfunction

  // At least one, since a signal cannot be empty.
  function automatic int index_bits(int count);
    return larger(1, $clog2(count));
  endfunction

  // The bus. A grain is the most bytes that divide both a beat and a vector.

  localparam int DramBits = larger(Dram0Bits, Dram1Bits);
  localparam int BeatBytes = AxiBits / 8;
  localparam int VectorBytes = ArraySize * StoredBytes;
  localparam int GrainBytes = smaller(BeatBytes, VectorBytes & -VectorBytes);
  localparam int BeatGrains = BeatBytes / GrainBytes;
  localparam int VectorGrains = VectorBytes / GrainBytes;
  localparam int GrainIndexBits = index_bits(BeatGrains);

  // In shifts and adds, to leave the DSP blocks to the array.
  function automatic logic [31:0] to_bytes(logic [31:0] vectors);
    logic [31:0] bytes;
    bytes = '0;
    for (int k = 0; k <= $clog2(VectorBytes); k++) if (VectorBytes[k]) bytes += vectors << k;
    return bytes;
  endfunction

  // The grains of a transfer's first and last beats that belong to other vectors.
  typedef struct packed {
    logic [GrainIndexBits-1:0] head;
    logic [GrainIndexBits-1:0] tail;
  } margins_t;

  typedef struct packed {
    logic [31:0] address;
    logic [7:0] length;  // beats, less one
    margins_t margins;
    logic ends_move;
  } burst_t;

  // The AXI signals that vary: a request is what the core drives, and a response what the memory does.

  typedef struct packed {
    logic [31:0] address;
    logic [7:0] length;
  } axi_address_t;

  typedef struct packed {
    logic arvalid;
    logic rready;
    axi_address_t ar;
  } read_request_t;

  typedef struct packed {
    logic arready;
    logic rvalid;
    logic rerror;
    logic rlast;
    logic [AxiBits-1:0] rdata;
  } read_response_t;

  typedef struct packed {
    logic awvalid;
    logic wvalid;
    logic wlast;
    axi_address_t aw;
    logic [BeatBytes-1:0] wstrb;
    logic [AxiBits-1:0] wdata;
  } write_request_t;

  typedef struct packed {
    logic awready;
    logic wready;
    logic bvalid;  // always taken
    logic berror;
  } write_response_t;

  // Configure, and the sample stream.

  typedef struct packed {
    logic [3:0]  target;
    logic [27:0] value;
  } setting_t;

  typedef struct packed {
    logic [15:0] page;  // the byte address of vector 0, over 65536
    logic [3:0]  cache;
  } dram_settings_t;

  typedef struct packed {
    logic timed_out;
    logic at_tracepoint;
    logic [27:0] sample_interval;
    logic [31:0] program_counter;
  } progress_t;

  typedef struct packed {
    logic ready;
    logic valid;
  } handshake_t;
endpackage
