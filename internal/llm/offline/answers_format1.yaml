# Answers to the tasks of the sample that format 1's runs hold, so that those runs still resume.
- file: invite.ics
  source: request.txt
  content: |
    BEGIN:VCALENDAR
    VERSION:2.0
    BEGIN:VEVENT
    SUMMARY:Design review: checkout page
    DTSTART:20270414T150000Z
    DTEND:20270414T160000Z
    LOCATION:Juniper
    ATTENDEE:mailto:design@example.invalid
    END:VEVENT
    END:VCALENDAR
- file: digest.md
  source: standup.txt
  content: |
    # Stand-up digest
    - Blocked: mobile, on an expired signing certificate.
    - Done: web shipped the search filters; pagination is next.
    - Under way: the data backfill is at 80% and should finish on Thursday.
- file: totals.csv
  source: expenses.csv
  content: |
    category,total
    meals,78
    software,99
    travel,435
    all,612
- file: RELEASE_NOTES.md
  source: commits.txt
  content: |
    # 2.4.0
    - New: export reports as PDF.
    - New: dark mode.
    - Fixed: a crash when the cart is empty.
- file: reply.txt
  source: ticket.txt
  content: |
    Dear Kestrel Cycles,
    We are sorry that the display arrived cracked.
    We have opened a claim for order 58213, and you need not return the unit.
    A replacement leaves today and will reach you by Friday.
- file: incident.md
  source: service.log
  content: |
    # Incident
    The payments service exhausted its connection pool three times.
    Errors began at 10:02.
    The likely cause is deploy 412, four minutes earlier.
    A rollback ended the errors at 10:15.
- file: config/staging.ini
  source: config/dev.ini
  content: |
    [server]
    host = staging.example.invalid
    port = 8443
    debug = false
    workers = 2
- file: leads_clean.csv
  source: leads.csv
  content: |
    company,email
    Alder Foods,orders@alder.invalid
    Birch Labs,hello@birch.invalid
    Dune Audio,info@dune.invalid
- file: itinerary.md
  source: bookings.txt
  content: |
    # Porto
    - 3 May 07:15: flight out.
    - 3 May: check in at Hotel Miradouro.
    - 4 May 10:00: supplier visit.
    - 5 May 18:40: flight home.
- file: packing.md
  content: |
    # Packing
    - Passport and boarding passes
    - Clothes for two nights
    - Safety boots for the supplier visit
- file: reading_list.md
  source: books.txt
  content: |
    # To read
    1. Frankenstein (1818)
    2. Middlemarch (1871)
    3. Dracula (1897)
- file: removed.txt
  source: build/index.html
  command: ls build/*.tmp > removed.txt && rm build/*.tmp
- file: thanks.txt
  source: donation.txt
  content: |
    Dear Alder Foods,
    Thank you for your generous gift of 1200 euros.
    It pays for new shelves at the Riverside library.
    With warm regards from all of us.
- file: tally.csv
  source: votes.txt
  content: |
    answer,count
    tea,3
    coffee,2
    water,1
- file: recipe_for_eight.txt
  source: recipe.txt
  content: |
    Pancakes for 8
    480 g flour
    800 ml milk
    4 eggs
    60 g butter
- file: faq.md
  source: returns.txt
  content: |
    # Returns
    **How long do I have?** 30 days.
    **When is my refund paid?** Within 5 working days.
    **What does a return cost?** 4 euros.
- file: TODO.md
  source: src/cart.py
  content: |
    # To do
    - [ ] Round prices to cents
    - [ ] Reject negative quantities
