// The sizes and types of the 8-bit core's control, local memory and movers.
package systola_int8_control_pkg;
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;

  // Local memory.

  localparam int LocalBits = $clog2(LocalDepth);
  localparam int BankBits = $clog2(LocalBanks);

  typedef logic [8*ArraySize-1:0] vector_t;
  typedef logic [LocalBits-1:0] local_address_t;
  typedef logic [BankBits-1:0] bank_t;
  typedef logic [LocalBits-BankBits-1:0] row_t;

  typedef struct packed {
    logic valid;
    local_address_t address;
  } local_request_t;

  // Moves. Sizes are counts less one.

  localparam int ChunkBits = $clog2(ChunkVectors);

  typedef logic [index_bits(DramPorts)-1:0] port_t;
  typedef logic [ChunkBits-1:0] chunk_size_t;

  typedef struct packed {
    local_address_t address;
    chunk_size_t size;
  } chunk_t;

  // A burst, and the chunk that it belongs to.
  typedef struct packed {
    axi_address_t axi;
    logic [3:0] cache;
    margins_t margins;
    port_t port;
    chunk_t chunk;
    logic [GrainIndexBits-1:0] chunk_head;
    logic ends_chunk;
    logic ends_move;
  } dealt_burst_t;

  // What the monitor sees of a unit's queue.

  typedef struct packed {
    logic offered;
    logic started;
    logic retired;
    logic in_flight;  // an instruction has passed its wait and is unfinished
    logic blocked;  // the next instruction's wait does not hold
    unit_e blocker;
  } queue_status_t;
endpackage
